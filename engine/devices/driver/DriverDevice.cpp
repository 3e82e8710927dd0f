#include "devices/driver/DriverDevice.h"

#include "strings/Text.h"

namespace heddle {
namespace {

constexpr int kOutOfMemory = 2;
constexpr int kTooManyResources = 701;
constexpr int kNotSupported = 801;
constexpr int kBadClusterSize = 912;

struct FaultKind {
  int status;
  Code code;
  const char *what;
};

/// After any of these the driver refuses all work until the process ends.
constexpr FaultKind kFaultKinds[] = {
    {214, Code::Device, "met an uncorrectable memory error"},
    {220, Code::Device, "met an uncorrectable NVLink error"},
    {226, Code::Fault, "caused an exception that the card contained"},
    {700, Code::Fault, "touched an illegal address"},
    {702, Code::Timeout, "ran past the driver's time limit"},
    {710, Code::Assertion, "failed an assertion"},
    {714, Code::Fault, "overflowed its stack"},
    {715, Code::Fault, "reached an illegal instruction"},
    {716, Code::Misaligned, "used a misaligned address"},
    {717, Code::Fault, "used an address in the wrong address space"},
    {718, Code::Fault, "jumped to an illegal address"},
    {719, Code::Fault, "crashed"},
    {721, Code::Fault, "ended without freeing its tensor memory"},
    {810, Code::Device, "was ended by the MPS server"},
    {911, Code::Device, "was ended by an error in another device"},
};

constexpr size_t kRememberedLaunches = 4;

template <typename Word>
Word wordOf(std::span<const std::byte> pattern) {
  Word word;
  std::memcpy(&word, pattern.data(), sizeof(Word));
  return word;
}

} // namespace

void DriverDevice::perform(const llvm::Twine &action, llvm::function_ref<int()> call) {
  int status = attempt(call);
  if (status == 0)
    return;
  for (const FaultKind &kind : kFaultKinds)
    if (kind.status == status)
      throw fault(kind.code, kind.what);
  bool isTooLarge = status == kTooManyResources || status == kBadClusterSize;
  throw Error(status == kOutOfMemory ? Code::OutOfMemory
              : isTooLarge           ? Code::LaunchLimit
                                     : Code::Device,
              concat(ownName, " could not ", action.str(), ": ", describeError(status)));
}

Error DriverDevice::fault(Code code, std::string_view what) {
  hasFaulted = true;
  Diagnostic diagnostic{.code = code, .message = concat("a kernel ", what, " on ", ownName)};
  if (!recentLaunches.empty())
    diagnostic.range = recentLaunches.back().range;
  if (recentLaunches.size() == 1)
    diagnostic.message = concat("@", recentLaunches.back().message, " ", what, " on ", ownName);
  else
    for (const Note &launch : recentLaunches)
      diagnostic.notes.push_back({"@" + launch.message + " may have been running", launch.range});
  if (code != Code::Assertion && code != Code::Device)
    diagnostic.notes.push_back({"--device cpu --sanitize finds the line"});
  return Error(Diagnostics{diagnostic});
}

void DriverDevice::noteLaunch(const std::string &kernel, const SourceRange &site) {
  if (!recentLaunches.empty() && recentLaunches.back().message == kernel &&
      recentLaunches.back().range == site)
    return;
  Note launch{kernel, site};
  std::erase(recentLaunches, launch);
  recentLaunches.push_back(std::move(launch));
  if (recentLaunches.size() > kRememberedLaunches)
    recentLaunches.pop_front();
}

void DriverDevice::join(const Caller *joined) {
  caller = joined;
  int status = 0;
  if (caller)
    attempt([&] { return api.getCaptureStatus(caller->stream, &status); });
  captures = status != 0;
}

void DriverDevice::forbidCapture() const {
  if (captures)
    throw Error(Code::Unsupported,
                "the function has to wait for the GPU here, which no captured graph can; keep its "
                "buffers in GPU memory, and call it once before the capture");
}

std::optional<Memory> DriverDevice::memoryAt(const void *address) {
  if (caller && llvm::is_contained(caller->arrays, address))
    return Memory::Device;
  const auto *byte = static_cast<const std::byte *>(address);
  if (auto after = ranges.upper_bound(byte); after != ranges.begin())
    if (auto [start, range] = *std::prev(after); byte < start + range.bytes)
      return range.memory;
  return foreignMemoryAt(address);
}

void *DriverDevice::allocate(size_t bytes, Memory memory) {
  forbidCapture();
  void *address = nullptr;
  bytes = std::max<size_t>(bytes, 1);
  auto ask = [&] {
    return memory == Memory::Device ? api.allocate(&address, bytes)
                                    : api.allocateOnHost(&address, bytes, api.kMappedHostMemory);
  };
  int status = attempt(ask);
  if (status == kOutOfMemory && !spares.empty()) {
    freeSpares();
    status = attempt(ask);
  }
  perform(concat("allocate ", bytes, " bytes"), [&] { return status; });
  ranges[static_cast<std::byte *>(address)] = {bytes, memory};
  return address;
}

void DriverDevice::freeSpares() {
  synchronize();
  spareBytes = 0;
  for (auto spare : std::exchange(spares, {}))
    perform("free memory", [&] { return api.free(spare.second); });
}

void *DriverDevice::reuseOrAllocate(size_t bytes) {
  void *address = nullptr;
  if (auto fit = spares.lower_bound(bytes); fit != spares.end() && fit->first <= 2 * bytes) {
    std::tie(bytes, address) = *fit;
    spares.erase(fit);
    spareBytes -= bytes;
  } else {
    if (spareBytes > 2 * mostUsedBytes)
      freeSpares();
    address = allocate(bytes, Memory::Device);
  }
  mostUsedBytes = std::max(mostUsedBytes, usedBytes += bytes);
  ranges[static_cast<std::byte *>(address)] = {bytes, Memory::Device, /*isStreamOrdered=*/true};
  return address;
}

void *DriverDevice::allocateForCall(size_t bytes, bool isTemporary) {
  void *address = nullptr;
  bytes = std::max<size_t>(bytes, 1);
  if (!caller && isTemporary)
    return reuseOrAllocate(bytes);
  if (canHandOver()) {
    address = caller->allocator.allocate(caller->allocator.context, bytes);
    if (!address)
      throw Error(Code::OutOfMemory,
                  concat("your allocator has no ", bytes, " bytes on ", ownName));
  } else if (caller && api.allocateInStream) {
    // Some virtual GPUs have no pools.
    int status = attempt([&] { return api.allocateInStream(&address, bytes, caller->stream); });
    if (status != kNotSupported)
      perform("allocate " + llvm::Twine(bytes) + " bytes", [&] { return status; });
  }
  if (!address)
    return allocate(bytes, Memory::Device);
  ranges[static_cast<std::byte *>(address)] = {bytes, Memory::Device, /*isStreamOrdered=*/true};
  return address;
}

bool DriverDevice::isStreamOrdered(const void *address) const {
  auto entry = ranges.find(static_cast<const std::byte *>(address));
  return entry != ranges.end() && entry->second.isStreamOrdered;
}

std::shared_ptr<void> DriverDevice::handOver(void *address) {
  ranges.erase(static_cast<std::byte *>(address));
  return {address, std::bind_front(caller->allocator.release, caller->allocator.context)};
}

void DriverDevice::deallocate(void *address) {
  auto entry = ranges.extract(static_cast<std::byte *>(address));
  if (!entry)
    throw Error(Code::UseAfterFree, ownName + " did not allocate this memory, or has freed it");
  if (size_t bytes = entry.mapped().bytes; entry.mapped().isStreamOrdered && !caller) {
    usedBytes -= bytes;
    spareBytes += bytes;
    spares.emplace(bytes, address);
    return;
  }
  if (entry.mapped().isStreamOrdered && canHandOver())
    return caller->allocator.release(caller->allocator.context, address);
  if (entry.mapped().isStreamOrdered)
    return perform("free memory", [&] { return api.freeInStream(address, caller->stream); });
  synchronize();
  perform("free memory", [&] {
    return entry.mapped().memory == Memory::Device ? api.free(address) : api.freeOnHost(address);
  });
}

// Memory that the driver will not map at its own address stays unregistered. Launches then copy it.
void DriverDevice::registerHostMemory(void *address, size_t bytes) {
  forbidCapture();
  if (attempt([&] { return api.registerHost(address, bytes, api.kMappedHostMemory); }) != 0)
    return;
  void *onDevice = nullptr;
  attempt([&] { return api.getDevicePointer(&onDevice, address, 0); });
  if (onDevice == address)
    ranges[static_cast<std::byte *>(address)] = {bytes, Memory::HostShared};
  else
    attempt([&] { return api.unregisterHost(address); });
}

void DriverDevice::unregisterHostMemory(void *address) {
  if (!ranges.erase(static_cast<std::byte *>(address)))
    return;
  synchronize();
  perform("unregister host memory", [&] { return api.unregisterHost(address); });
}

void DriverDevice::fill(void *to, std::span<const std::byte> pattern, size_t count, Stream stream) {
  stream = actual(stream);
  while (pattern.size() % 2 == 0 &&
         std::ranges::equal(pattern.first(pattern.size() / 2), pattern.last(pattern.size() / 2))) {
    pattern = pattern.first(pattern.size() / 2);
    count *= 2;
  }
  // The drivers fill with aligned words of 1, 2 or 4 bytes.
  if (pattern.size() > 4 || pattern.size() == 3 ||
      reinterpret_cast<uintptr_t>(to) % pattern.size() != 0 || !memoryAt(to)) {
    std::vector<std::byte> bytes(pattern.size() * count);
    for (size_t at = 0; at < bytes.size(); at += pattern.size())
      std::ranges::copy(pattern, bytes.begin() + at);
    copy(to, bytes.data(), bytes.size(), stream);
    return synchronize();
  }
  perform("fill memory", [&] {
    return pattern.size() == 1   ? api.fill8(to, wordOf<uint8_t>(pattern), count, stream)
           : pattern.size() == 2 ? api.fill16(to, wordOf<uint16_t>(pattern), count, stream)
                                 : api.fill32(to, wordOf<uint32_t>(pattern), count, stream);
  });
}

// Without flags a stream keeps its order with the null stream, which blocking ops use.
Stream DriverDevice::createStream() {
  void *stream = nullptr;
  perform("create a stream", [&] { return api.createStream(&stream, 0); });
  return static_cast<Stream>(stream);
}

void DriverDevice::destroyStream(Stream stream) {
  perform("destroy a stream", [&] { return api.destroyStream(stream); });
}

Event DriverDevice::record(Stream stream) {
  void *event = nullptr;
  perform("create an event", [&] { return api.createEvent(&event, 0); });
  perform("record an event", [&] {
    int status = api.recordEvent(event, actual(stream));
    if (status != 0)
      api.destroyEvent(event);
    return status;
  });
  return static_cast<Event>(event);
}

void DriverDevice::destroyEvent(Event event) {
  perform("destroy an event", [&] { return api.destroyEvent(event); });
}

void DriverDevice::waitOnDevice(Stream stream, Event event) {
  perform("order two streams", [&] { return api.streamWaitEvent(actual(stream), event, 0); });
}

void DriverDevice::waitOnHost(Event event) {
  forbidCapture();
  perform("wait for an event", [&] { return api.synchronizeEvent(event); });
}

double DriverDevice::secondsBetween(Event start, Event stop) {
  waitOnHost(stop);
  float milliseconds = 0;
  perform("time two events", [&] { return api.elapsedMilliseconds(&milliseconds, start, stop); });
  return milliseconds / 1e3;
}

void DriverDevice::synchronize() {
  forbidCapture();
  perform("finish its work",
          [&] { return caller ? api.synchronizeStream(caller->stream) : api.synchronize(); });
  recentLaunches.clear();
  // The driver has just written what kernels printed.
  std::fflush(stdout);
}

DriverKernel::DriverKernel(DriverDevice &device, void *module, std::string kernel)
    : device(device), name(std::move(kernel)) {
  device.perform("find the kernel @" + name,
                 [&] { return device.api.getFunction(&function, module, name.c_str()); });
}

void DriverKernel::launch(const Launch &launch, void **arguments) {
  submit(launch, [&] {
    return device.api.launch(function, launch.grid[0], launch.grid[1], launch.grid[2],
                             launch.block[0], launch.block[1], launch.block[2],
                             launch.dynamicSharedBytes, device.actual(launch.stream), arguments,
                             nullptr);
  });
}

void DriverKernel::submit(const Launch &launch, llvm::function_ref<int()> call) {
  device.perform("launch @" + llvm::Twine(name), call);
  device.noteLaunch(name, launch.site);
  lastDynamicBytes = launch.dynamicSharedBytes;
}

KernelResources DriverKernel::resources() const {
  auto attribute = [&](int which) {
    int value = 0;
    device.attempt([&] { return device.api.getFunctionAttribute(&value, which, function); });
    return value;
  };
  return {attribute(DriverApi::kRegistersAttribute),
          attribute(DriverApi::kSharedBytesAttribute) + lastDynamicBytes};
}

DriverModule::~DriverModule() {
  device.attempt(device.api.synchronize);
  device.attempt([&] { return device.api.unloadModule(module); });
}

Kernel &DriverModule::kernel(std::string_view name) {
  std::unique_ptr<Kernel> &kernel = kernels[std::string(name)];
  if (!kernel)
    kernel = makeKernel(module, std::string(name));
  return *kernel;
}

} // namespace heddle
