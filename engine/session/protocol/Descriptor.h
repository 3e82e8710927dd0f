#pragma once

#include <utility>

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

} // namespace heddle
