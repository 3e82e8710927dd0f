// A host function or a kernel that the caller can run.
#pragma once

#include "devices/Allocator.h"
#include "devices/Parameter.h"
#include "hardware/Target.h"
#include "session/caller/Module.h"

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
  Allocator allocator;
};

/// An argument as a value of the type. Nothing if it does not suit.
std::optional<uint64_t> scalarBits(const CallArgument &argument, ElementType type);

struct CallResult {
  ElementType type;
  CallArgument value;

  /// A buffer becomes a new array of the session.
  static CallResult of(Session &session, const Result &result);
};

struct CallOutcome {
  std::vector<CallResult> results;
  std::vector<KernelProfile> profiles;
};

struct FunctionOptions {
  bool sanitize = false;
  bool profile = false;
  /// Each call works on copies of the globals.
  bool privateGlobals = false;
  bool debug = false;
};

class InCaller;

class Function {
public:
  /// Compiles it, and what it uses, for the session's device.
  Function(Session &session, const Module &module, const std::string &name,
           FunctionOptions options);
  ~Function();

  const std::vector<Parameter> &parameters() const;
  CallOutcome call(const Call &call);
  Timing time(const Call &call, const TimingOptions &options);
  std::vector<std::optional<Writer>> findWriters(const Call &call, size_t argument,
                                                 std::span<const size_t> elements);
  /// Returns the number of a debugger in the worker. `texts` are the program's, by name.
  uint64_t debug(const Call &call, std::map<std::string, std::string> texts);

private:
  /// For a tile kernel that takes its sizes from the launch: as compiled for these.
  Function(const Function &unsized, const LaunchShape &launch);
  /// The one that serves the call, whose arguments it has checked.
  Function &chosenFor(const Call &call);

  void checkArguments(const Call &call) const;
  request::Call::Reply perform(const Call &call, request::Call request);
  GlobalsInUse globalsInUse();
  InCaller &inCaller(const std::string &device);

  Session &session;
  request::FunctionId id;
  Globals globals;
  bool hasPrivateGlobals;
  request::Prepare::Reply prepared;
  /// By the sizes of the block and the cluster.
  std::map<std::pair<Extent3, Extent3>, std::unique_ptr<Function>> sized;
  /// By device, and by Session::selections.
  std::map<std::pair<std::string, uint64_t>, std::unique_ptr<InCaller>> inCallers;
};

} // namespace heddle
