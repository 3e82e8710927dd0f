// One call, which can be run again and again from the same arrays.
#pragma once

#include "session/protocol/CallRequests.h"
#include "session/worker/Compile.h"
#include "session/worker/debugger/View.h"

namespace heddle::debugger {

class Run {
public:
  /// Copies the arrays, so that the caller's may change or go.
  Run(const request::Call &call, std::shared_ptr<Compiled> compiled);

  /// Runs the call as `plan` sets a new Replay up. Throws if the host code fails. Whatever the
  /// program prints is dropped.
  const Replay &replay(llvm::function_ref<void(Replay &)> plan);
  /// Its memory is as that run left it.
  const Replay &last() const { return *latest; }
  /// Null if the call has no such cluster. With `withMemory`, the last replay is the one that kept
  /// it.
  std::shared_ptr<const Trace> traceOf(int64_t serial, bool withMemory);
  /// For a block that runs for longer than a trace can hold.
  void allowLongerTraces();

  /// Throws unless it is an array.
  Memory argument(size_t position) const;

  const std::shared_ptr<Compiled> compiled;
  const Source source;

private:
  void call(Device &device);

  request::Call request;
  /// In the order in which each replay allocates them, by their places in the session.
  llvm::MapVector<uint64_t, std::string, std::map<uint64_t, unsigned>,
                  std::vector<std::pair<uint64_t, std::string>>>
      arrays;
  std::unique_ptr<Replay> latest = std::make_unique<Replay>();
  /// The few last, which following an origin comes back to.
  std::deque<std::shared_ptr<const Trace>> recent;
  size_t byteLimit = latest->byteLimit;
};

} // namespace heddle::debugger
