// The caller's end of a worker process.
//
// Whatever might crash or never finish runs in a worker, as a request (see Message.h). A
// worker is a cache: it starts with the first request, is killed to stop one, and is replaced
// after its death. Its death during a request is an Error that names the pass or kernel.
#pragma once

#include "session/caller/Process.h"
#include "session/protocol/Frames.h"

#include <functional>

namespace heddle {

struct WorkerOptions {
  /// "[USER@]HOST[:PORT]" for a worker on another machine.
  std::string sshDestination;
  /// A file that a local worker gets as kSharedMemoryDescriptor.
  int sharedMemory = -1;
  /// A request is stopped once this descriptor becomes readable.
  int interrupt = -1;
  /// What the worker prints.
  std::function<void(Channel, std::string_view)> onOutput;
  std::function<void(const Blame &)> onBlame;
  /// Answers askCaller.
  std::function<std::string(const Message &)> onQuestion;
};

/// For one thread at a time.
class Worker {
public:
  explicit Worker(WorkerOptions options = {}) : options(std::move(options)) {}

  /// Throws if the worker gives no answer. 0 seconds is no limit.
  Answer ask(Request request, double timeoutSeconds = 0);

  /// Starts the process without waiting for it, so that the first request is answered sooner.
  void start();
  void stop();

  /// Has the next request start a new worker if this one has died. A request never does so itself:
  /// it reaches the worker that its caller knows of, or fails.
  void noticeDeath();
  /// Changes whenever the worker has lost all that it held. Notices a death first.
  uint64_t epoch();
  bool isRemote() const { return !options.sshDestination.empty(); }

private:
  class Exchange;

  WorkerOptions options;
  std::optional<Process> process;
  bool greeted = false;
  uint64_t deaths = 0;
};

/// A signal for WorkerOptions::interrupt.
class Interrupt {
public:
  Interrupt();

  /// Safe in a signal handler, and from any thread.
  void raise() const;
  void clear() const;
  int descriptor() const { return event.get(); }

private:
  Descriptor event;
};

} // namespace heddle
