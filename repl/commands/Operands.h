// What follows a command's name: options such as `--repeats 10`, and then words or expressions.
#pragma once

#include "Workspace.h"
#include "language/Evaluate.h"

namespace repl {

/// Wrong ones throw a UsageError, which the interpreter follows with the command's usage.
class Operands {
public:
  /// An option that takes a value is listed with a "=" after its name.
  Operands(Workspace &workspace, std::string_view text,
           std::initializer_list<std::string_view> options = {});

  bool has(const std::string &option) const { return given.contains(option); }
  std::string word(const std::string &option) const;
  /// The option's value may be any expression without spaces.
  std::optional<double> number(const std::string &option) const;
  /// With --json, or with --format json on the command line.
  bool wantsJson() const { return has("--json") || workspace.wantsJson(); }

  /// What is not an option.
  std::vector<std::string> words(size_t fewest, size_t most) const;
  std::vector<Expression> expressions(size_t count) const;
  /// For the commands that take exactly one.
  Array array() const;
  Call call() const;

private:
  Workspace &workspace;
  /// With spaces where the options were, so that places stay as they are.
  std::string rest;
  Range start;
  std::map<std::string, std::string_view> given;
};

} // namespace repl
