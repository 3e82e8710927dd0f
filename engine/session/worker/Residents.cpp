#include "session/worker/Residents.h"

#include "devices/host/Heap.h"
#include "session/worker/Handler.h"
#include "strings/Text.h"

#include <sys/mman.h>

namespace heddle {
namespace {

/// Unmapped space on both sides, so that a stray access faults before it reaches another array.
constexpr size_t kGuardBytes = 1 << 20;

/// By offset. Never destroyed, since their devices may go first.
auto &residents = *new std::map<uint64_t, Resident>;

const Handler store([](const request::Store &request) {
  Resident &array = Resident::find(request.array);
  size_t start = std::min(request.start, array.bytes);
  request.contents.copy(reinterpret_cast<char *>(array.placeOnHost() + start), array.bytes - start);
  return Done();
});

const Handler fetch([](const request::Fetch &request) {
  Resident &array = Resident::find(request.array);
  std::string_view contents(reinterpret_cast<char *>(array.placeOnHost()), array.bytes);
  return std::string(contents.substr(request.start, request.size));
});

} // namespace

Resident &Resident::find(const request::ArrayId &id) {
  auto shared = settings().isRemote ? std::nullopt : std::optional(id.offset);
  Resident &array = residents.try_emplace(id.offset, shared, id.bytes).first->second;
  if (std::exchange(array.version, id.version) != id.version)
    array.overwrite();
  return array;
}

void Resident::release(uint64_t offset) { residents.erase(offset); }

const std::shared_ptr<Heap> &Resident::heap() {
  static const auto &shared = *new std::shared_ptr<Heap>(std::make_shared<Heap>());
  return shared;
}

void Resident::becomeRoot() { heap()->roots[host] = bytes; }

Resident::Resident(std::optional<uint64_t> offset, size_t bytes) : bytes(bytes) {
  size_t size = bytes + 2 * kGuardBytes;
  void *start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapping = {static_cast<std::byte *>(start), size};
  host = mapping.data() + kGuardBytes;
  if (start == MAP_FAILED ||
      mmap(host, std::max<size_t>(bytes, 1), PROT_READ | PROT_WRITE,
           MAP_FIXED | (offset ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS),
           offset ? kSharedMemoryDescriptor : -1, offset.value_or(0)) == MAP_FAILED)
    throw Error(Code::OutOfMemory, concat("the worker cannot map ", bytes, " bytes"));
}

Resident::~Resident() {
  heap()->roots.erase(host);
  ignoringErrors([&] { leaveDevice(); });
  munmap(mapping.data(), mapping.size());
}

void Resident::leaveDevice() {
  deviceIsCurrent = false;
  if (onDevice)
    device->deallocate(std::exchange(onDevice, nullptr));
  if (std::exchange(isRegistered, false))
    device->unregisterHostMemory(host);
}

std::byte *Resident::placeOnHost() {
  if (!hostIsCurrent) {
    device->copy(host, onDevice, bytes, nullptr);
    device->synchronize();
    hostIsCurrent = true;
  }
  return host;
}

std::byte *Resident::overwrite() {
  hostIsCurrent = true;
  deviceIsCurrent = false;
  return host;
}

void *Resident::place(Device &next, const Parameter &use) {
  if (device != &next) {
    placeOnHost();
    leaveDevice();
    device = &next;
  }
  if (device->sharesHostMemory() || use.usedOnHost || !use.usedOnDevice || bytes == 0) {
    placeOnHost();
    if (!isRegistered && (use.usedOnDevice || device->watchesHostMemory())) {
      device->registerHostMemory(host, std::max<size_t>(bytes, 1));
      isRegistered = true;
    }
    deviceIsCurrent &= !use.mayBeWritten;
    return host;
  }
  if (!onDevice)
    onDevice = device->allocate(bytes, Memory::Device);
  if (!deviceIsCurrent) {
    device->copy(onDevice, host, bytes, nullptr);
    device->synchronize();
    deviceIsCurrent = true;
  }
  hostIsCurrent &= !use.mayBeWritten;
  return onDevice;
}

} // namespace heddle
