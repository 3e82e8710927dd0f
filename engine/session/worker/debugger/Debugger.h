// A place in a call, and the ways to move it. devices/Replay.h says how that works with no pause.
#pragma once

#include "session/worker/debugger/Origin.h"
#include "session/worker/debugger/Stops.h"

namespace heddle::debugger {

class Debugger {
public:
  /// It stands before the first kernel.
  Debugger(const request::Call &call, std::shared_ptr<Compiled> compiled)
      : run(call, std::move(compiled)), origins(run) {}

  request::SetBreakpoints::Reply handle(const request::SetBreakpoints &request);
  request::Stop handle(const request::Move &request);
  request::Stop handle(const request::Focus &request);
  Result handle(const request::Inspect &request);
  request::Origin::Reply handle(const request::Origin &request);

private:
  static constexpr int64_t kBeforeCall = -1;

  bool isInKernel() const { return serial != kBeforeCall && serial != kEndOfCall; }
  /// Valid until the next replay. Throws outside a kernel.
  View view();
  Lead leadNamed(const std::string &text);
  request::Stop stopAt(int64_t cluster, const Hit &hit);
  request::Stop continueForwards();
  request::Stop continueBackwards();
  request::Stop step(request::Move::How how);
  /// At the first line of the first cluster from there on that has any.
  request::Stop enter(int64_t cluster, const char *reason);

  Run run;
  Origins origins;
  Stops stops;
  int64_t serial = kBeforeCall;
  int moment = 0, thread = 0;
  size_t depth = 0;
};

/// Of the moment in `view`, with the frames up to `depth`.
request::Stop describe(const View &view, size_t depth, const Target &target);
/// Whether it is shown with an axis over the threads.
bool differsByThread(const View &view, mlir::Value value, const Target &target);

} // namespace heddle::debugger
