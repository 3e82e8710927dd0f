// A function that runs in the caller's own process, on GPU memory that the caller owns.
//
// This is the one exception to "everything risky happens in a worker": another process cannot
// join the caller's stream. A worker still does all the compiling. This process only reads the
// program's outline, and loads and runs the machine code.
#pragma once

#include "session/caller/Function.h"

namespace heddle {

class InCaller {
public:
  /// The function's `device` holds the caller's memory.
  InCaller(Session &session, const request::FunctionId &function);
  ~InCaller();

  /// Enqueues the function's kernels on the call's stream, and does not wait for them unless
  /// they may write a global.
  CallOutcome call(const Call &call, GlobalsInUse globals);
  Timing time(const Call &call, GlobalsInUse globals, const TimingOptions &options);

private:
  struct Loaded;
  class Retired;

  /// Readies the arguments and the device. The device leaves the stream when the result is gone.
  [[nodiscard]] auto join(const Call &call);
  std::vector<CallResult> run(const Call &call);
  void bind(GlobalsInUse &globals);
  void takeBack(GlobalsInUse &globals);

  Session &session;
  std::string name;
  std::unique_ptr<Loaded> loaded;
};

} // namespace heddle
