// A child process that speaks the worker protocol: heddle-worker itself, or ssh leading to one.
#pragma once

#include "session/protocol/Descriptor.h"

#include <string>
#include <vector>

namespace heddle {

class Process {
public:
  /// The heddle-worker that was installed with this library. `sharedMemory` may be -1.
  static Process local(int sharedMemory);
  /// A relay on "[USER@]HOST[:PORT]", through the user's own ssh.
  static Process remote(const std::string &destination);

  Process(Process &&other) noexcept;
  ~Process() { kill(); }

  /// Ends it at once.
  void kill();
  /// After it has hung up: its status, as waitpid gives it.
  int wait();

  /// All three are non-blocking. A remote worker has no `output`.
  Descriptor link, output, errors;

private:
  Process(std::vector<std::string> command, int sharedMemory, bool answersOnOutput);

  int id = 0;
};

/// Throws unless ssh could only ever take this for the name of a machine.
void checkSshDestination(const std::string &destination);

} // namespace heddle
