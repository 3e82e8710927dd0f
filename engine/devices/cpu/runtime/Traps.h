// Turns the signal of a wild access in a kernel into an error of its launch.
#pragma once

#include <csignal>

namespace heddle::cpu {

class Cluster;
struct Thread;

/// While any of these lives, the process's fault signals come here first. Those that no kernel
/// raised go on to the earlier handlers.
class TrapSignals {
public:
  TrapSignals();
  TrapSignals(const TrapSignals &) = delete;
  ~TrapSignals();
};

/// Prepares the calling core for those signals.
class TrapHandler {
public:
  TrapHandler();
  TrapHandler(const TrapHandler &) = delete;
  ~TrapHandler();

  void deliverTo(Cluster *cluster);

private:
  stack_t earlierStack{};
};

/// The thread that the calling core runs.
Thread *runningThread();

} // namespace heddle::cpu
