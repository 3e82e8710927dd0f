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
  /// Each call works on copies of the globals.
  bool privateGlobals = false;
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
  /// For a tile kernel that takes its sizes from the launch: as compiled for these.
  Function(const Function &unsized, const LaunchShape &launch);
  void prepare();
  /// The one that serves the call, whose arguments it has checked.
  Function &chosenFor(const Call &call);

  void checkArguments(const Call &call) const;
  Json perform(const Call &call, Json request);
  InCaller &inCaller(const std::string &device);

  Session &session;
  std::string name;
  /// What every request about it starts from.
  Json identity;
  Globals globals;
  bool hasPrivateGlobals;
  bool isKernel = false, needsTeams = false;
  SourceRange site;
  std::vector<Parameter> parameters;
  std::vector<Variable> variables;
  /// By the sizes of the block and the cluster.
  std::map<std::pair<Extent3, Extent3>, std::unique_ptr<Function>> sized;
  /// By device, and by Session::selections.
  std::map<std::pair<std::string, uint64_t>, std::unique_ptr<InCaller>> inCallers;
};

} // namespace heddle
