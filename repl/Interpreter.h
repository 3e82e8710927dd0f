// From lines of input to statements, and from statements to their effects.
//
// A statement is a `:command`, an MLIR definition, or one of language/Syntax.h. It goes on for as
// many lines as it has brackets open.
#pragma once

#include "Workspace.h"
#include "support/Report.h"

namespace repl {

/// Whether the text starts like MLIR: with an op, an alias or a comment before one.
bool isDefinition(std::string_view text);

struct Statement {
  std::string text;
  /// What diagnostics call the source, and the line there on which the statement starts.
  std::string file;
  int line = 1;
};

/// A script, a pipe or a person.
class Input {
public:
  virtual ~Input() = default;

  /// Nothing at the end. Empty lines and comments are skipped.
  std::optional<Statement> next();
  /// The same, but only a definition that is already there to be read.
  std::optional<Statement> nextDefinition();

protected:
  enum class Read : uint8_t { Line, Cancelled, End };
  /// `pending` is the statement so far.
  virtual Read readLine(const std::string &pending, std::string &line) = 0;
  virtual bool hasMoreNow() { return true; }
  /// Says where the statement just read is, and keeps that source for diagnostics.
  virtual void locate(Statement &statement) = 0;

private:
  std::optional<Statement> lookahead;
};

/// Throws its Failure. A definition may use those that directly follow it in `input`.
void execute(Workspace &workspace, const Statement &statement, Input *input = nullptr);

/// Runs a file, or standard input for "-", and throws its first Failure. With `echo`, each
/// statement is first shown after a prompt.
void runScript(Workspace &workspace, const std::string &path, bool echo = false);

/// Those of a script, which is not run.
std::vector<Statement> statementsIn(const Source &source);

inline constexpr std::string_view kPrompt = "heddle> ", kContinuationPrompt = "   ...> ";

} // namespace repl
