// A child process that speaks the worker protocol: heddle-worker itself, or ssh leading to one.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace heddle {

/// Owns a file descriptor.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int number) : number(number) {}
  Descriptor(Descriptor &&other) noexcept : number(std::exchange(other.number, -1)) {}
  Descriptor &operator=(Descriptor other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~Descriptor();

  int get() const { return number; }

private:
  int number = -1;
};

/// Takes what a system call returned, or throws its errno. The result is numbered above the
/// descriptors that a child is given, even if the caller has closed its standard ones.
Descriptor ownDescriptor(int number, const char *purpose);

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
