// A call that has stopped, and the breakpoints that outlast it.
#pragma once

#include "language/Call.h"

namespace repl {

struct Breakpoint {
  /// As `:break` takes it.
  std::string text() const;

  std::string file;
  int line = 0;
  /// In place of a line: an element of a value of the kernel, or of `array`.
  std::string element;
  std::optional<Array> array;
  std::string condition;
};

struct Breakpoints {
  std::vector<Breakpoint> all;
  bool atNotFinite = false;
};

/// The JSON is that of heddle_debugger.
class Debugger {
public:
  Debugger(heddle_module *module, Call call, bool sanitize);

  /// What came of each.
  Json set(const Breakpoints &breakpoints);
  const Json &move(heddle_move move);
  const Json &focus(const int64_t *block, int64_t thread, int64_t link = 0);
  Array value(const std::string &name, int64_t frame = 0);
  /// `element` is of `array`, if there is one.
  Json origin(const std::string &element, const std::optional<Array> &array);
  Json origin(int64_t link);

  const Json &stop() const { return latest; }
  bool isInKernel() const { return !latest.at("frames").empty(); }
  int64_t blockThreads() const;
  /// The innermost value of that name. Null if there is none.
  const Json *variable(const std::string &name) const;

  const Call call;
  /// The debugger works on copies. The call itself is made, in this module, when it first reaches
  /// the end. Null if that is left to someone else.
  std::shared_ptr<const struct Version> version;
  bool hasRun = false;

private:
  /// As the C ABI spells it. Empty if the call was not given the array.
  std::string spell(const std::string &element, const std::optional<Array> &array) const;

  Owned<heddle_debugger, heddle_debugger_destroy> handle;
  Json latest{{"reason", "entry"}, {"frames", Json::array()}};
};

Range rangeOf(const Json &site);

} // namespace repl
