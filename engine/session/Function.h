// A host function or a kernel that the caller can run.
#pragma once

#include "hardware/Target.h"
#include "session/Module.h"

#include <variant>

namespace heddle {

using CallArgument = std::variant<int64_t, double, std::shared_ptr<Array>>;

struct Call {
  std::vector<CallArgument> arguments;
  /// For a kernel, and only for one.
  std::optional<LaunchShape> launch;
  double timeoutSeconds = 0;
};

struct CallResult {
  ElementType type;
  CallArgument value;
};

struct CallOutcome {
  std::vector<CallResult> results;
  Json profile;
};

struct FunctionOptions {
  bool sanitize = false;
  bool profile = false;
};

struct TimingOptions {
  /// 0 chooses a number that takes a moment.
  int64_t repeats = 0;
  bool flushCache = false;
};

class Function {
public:
  /// Compiles it, and what it uses, for the session's device.
  Function(Session &session, const Module &module, std::string name, FunctionOptions options);

  CallOutcome call(const Call &call);
  /// What heddle_function_time reports.
  Json time(const Call &call, const TimingOptions &options);

private:
  Json encodeArguments(const Call &call);
  Json perform(const Call &call, Json extras);

  Session &session;
  std::string name;
  /// What every request about it starts from.
  Json identity;
  Json signature;
};

} // namespace heddle
