// Runs the CPU device's launches, and keeps what observers learn from them.
//
// A launch normally runs to its end at once. One on a stream of its own that only polls memory may
// be waiting for a kernel that is yet to come, so it is set aside, and gets a turn whenever the
// device waits for anything.
#pragma once

#include "devices/Device.h"
#include "devices/cpu/runtime/Allocations.h"
#include "devices/cpu/sanitizer/WriterTrace.h"

#include <list>

namespace heddle::cpu {

class Launcher {
public:
  explicit Launcher(const DeviceOptions &options);
  ~Launcher();

  void launch(const Job &job, Stream stream);
  /// Numbers launches from 1, in order. 0 if the stream is idle.
  uint64_t launchOn(Stream stream) const;
  void waitFor(uint64_t launch);
  void waitForAll();
  /// For when their code goes away.
  void abandon(const Program &program);

  const Target &target;
  const bool sanitize;
  const bool profile;
  const bool debug;
  /// Null unless the debugger is running the program.
  Replay *replay = nullptr;
  Allocations allocations;
  Diagnostics findings;
  /// Null unless somebody is going to ask.
  WriterTrace *writers = nullptr;
  std::vector<KernelProfile> profiles;

private:
  struct Running;

  /// Returns whether it is done, and throws if it failed.
  bool advance(Running &running);
  void addFinding(Diagnostic finding);

  std::list<std::unique_ptr<Running>> setAside;
  uint64_t launches = 0;
};

} // namespace heddle::cpu
