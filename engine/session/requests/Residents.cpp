#include "session/requests/Residents.h"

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

const RequestHandler store("store", [](const Json &request) -> Json {
  Resident::release(request);
  Resident &array = Resident::find(request, request.at("array"));
  size_t start = std::min(request.at("start").get<size_t>(), array.bytes);
  request.at("contents")
      .get_ref<const std::string &>()
      .copy(reinterpret_cast<char *>(array.placeOnHost() + start), array.bytes - start);
  return nullptr;
});

const RequestHandler fetch("fetch", [](const Json &request) -> Json {
  Resident::release(request);
  Resident &array = Resident::find(request, request.at("array"));
  std::string_view contents(reinterpret_cast<char *>(array.placeOnHost()), array.bytes);
  return contents.substr(request.value("start", size_t(0)), request.value("size", size_t(0)));
});

} // namespace

Resident &Resident::find(const Json &request, const Json &reference) {
  uint64_t offset = reference.at("offset"), version = reference.at("version");
  auto shared = request.at("isRemote") ? std::nullopt : std::optional(offset);
  Resident &array =
      residents.try_emplace(offset, shared, reference.at("bytes").get<size_t>()).first->second;
  if (std::exchange(array.version, version) != version)
    array.overwrite();
  return array;
}

void Resident::release(const Json &request) {
  for (uint64_t offset : request.value("released", Json::array()))
    residents.erase(offset);
}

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
