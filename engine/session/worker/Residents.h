// The caller's arrays, and the copies of them that stay on a device between calls.
#pragma once

#include "devices/Executable.h"
#include "session/protocol/CallRequests.h"

#include <set>

namespace heddle {

class Resident {
public:
  /// The first look maps it.
  static Resident &find(const request::ArrayId &id);
  static void release(uint64_t offset);

  /// Of all the worker's executables, since they may share variables.
  static const std::shared_ptr<Heap> &heap();

  /// Local arrays are at `offset` in the shared memory. A remote one gets memory of its own.
  Resident(std::optional<uint64_t> offset, size_t bytes);
  Resident(const Resident &) = delete;
  ~Resident();

  /// Brings the contents to where a function that uses them so can reach them.
  void *place(Device &device, const Parameter &use);
  std::byte *placeOnHost();
  /// Its host memory, to be given all new contents.
  std::byte *overwrite();
  bool isOnlyOnDevice() const { return !hostIsCurrent; }

  /// For a variable: what it points to on the heap stays there.
  void becomeRoot();

  const size_t bytes;
  /// The code that a variable may point into.
  std::set<std::shared_ptr<void>> referents;

private:
  void leaveDevice();

  std::span<std::byte> mapping;
  std::byte *host = nullptr;
  uint64_t version = 0;
  Device *device = nullptr;
  void *onDevice = nullptr;
  bool isRegistered = false;
  bool hostIsCurrent = true, deviceIsCurrent = false;
};

} // namespace heddle
