// A host function or a kernel that the caller can run.
#pragma once

#include "devices/Parameter.h"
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
  /// For arrays in the caller's own GPU memory.
  void *stream = nullptr;
};

/// An argument as a value of the type. Nothing if it does not suit.
std::optional<uint64_t> scalarBits(const CallArgument &argument, ElementType type);

struct CallResult {
  ElementType type;
  CallArgument value;
};

struct CallOutcome {
  std::vector<CallResult> results;
  /// Null if nothing was profiled.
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

class InCaller;

class Function {
public:
  /// Compiles it, and what it uses, for the session's device.
  Function(Session &session, const Module &module, std::string name, FunctionOptions options);
  ~Function();

  CallOutcome call(const Call &call);
  /// What heddle_function_time and heddle_function_find_writers report.
  Json time(const Call &call, const TimingOptions &options);
  Json findWriters(const Call &call, size_t argument, std::span<const size_t> elements);

private:
  void checkArguments(const Call &call) const;
  Json perform(const Call &call, Json request);
  InCaller &inCaller(const std::string &device);

  Session &session;
  std::string name;
  /// What every request about it starts from.
  Json identity;
  bool isKernel = false;
  SourceRange site;
  std::vector<Parameter> parameters;
  /// By device, and by Session::selections.
  std::map<std::pair<std::string, uint64_t>, std::unique_ptr<InCaller>> inCallers;
};

} // namespace heddle
