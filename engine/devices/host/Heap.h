// The memory that host code allocates or registers.
//
// What a call does not free is freed when it ends, unless a variable still points to it. So one
// heap serves all the executables that share variables.
#pragma once

#include "devices/Device.h"

#include <map>

namespace heddle {

class Heap {
public:
  Heap() = default;
  Heap(const Heap &) = delete;
  ~Heap();

  struct Request {
    size_t bytes;
    /// Host memory if no kind is given.
    std::optional<Memory> memory;
    size_t alignment = 0;
    bool mayHoldAddresses = false;
    bool isTemporary = false;
  };
  std::byte *allocate(Device &device, Request request);
  void deallocate(std::byte *address);
  /// Forgets a stream-ordered allocation, which is then the caller's to free. False for any other.
  bool disown(std::byte *address);
  void registerHostMemory(Device &device, std::span<std::byte> bytes);
  void unregisterHostMemory(std::span<std::byte> bytes);

  /// Later allocations are "since" this moment.
  uint64_t now() const { return allocationCount; }
  /// Whether there is memory that `endCall` may have to take from under a kernel.
  bool hasLeftovers(uint64_t since) const;
  /// Frees and unregisters all that `roots` do not lead to.
  void endCall() noexcept;
  bool isPointedToFrom(std::span<const std::byte> memory);

  /// See lowering/host/Temporaries.h. Any address in an allocation will do.
  void setTemporary(const std::byte *address, bool isTemporary);
  void freeTemporaries(Device &device, uint64_t since, llvm::ArrayRef<const std::byte *> except);

  /// The memory of the variables that may hold addresses, by its start.
  std::map<const std::byte *, size_t> roots;

private:
  struct Allocation : Request {
    Device *device;
    uint64_t number;
  };
  using Allocations = std::map<std::byte *, Allocation, std::less<>>;

  Allocations::iterator find(const std::byte *address);
  void findAddressesIn(std::span<const std::byte> memory, llvm::SetVector<std::byte *> &found);

  Allocations allocations;
  /// By their number.
  std::map<uint64_t, std::byte *> temporaries;
  std::map<std::byte *, Device *> registered;
  uint64_t allocationCount = 0;
};

} // namespace heddle
