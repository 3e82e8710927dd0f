#include "devices/host/Heap.h"

#include "strings/Text.h"

namespace heddle {
namespace {

constexpr size_t kHostAlignment = 256;

/// Freeing waits for the device. So dead temporaries are left until there are this many, or they
/// are this large together, and a chain of small kernels still queues up.
constexpr size_t kDeadCountLimit = 64, kDeadBytesLimit = 16 << 20;

} // namespace

Heap::~Heap() {
  roots.clear();
  endCall();
}

std::byte *Heap::allocate(Device &device, Request request) {
  if (!request.memory && device.watchesHostMemory() && request.alignment <= kHostAlignment)
    request.memory = Memory::HostShared;
  size_t bytes = request.bytes, alignment = std::max(request.alignment, kHostAlignment);
  // With no variable to point to it, it cannot outlive the call.
  bool isForCall = request.memory == Memory::Device && roots.empty();
  auto *address = static_cast<std::byte *>(
      isForCall        ? device.allocateForCall(std::max<size_t>(bytes, 1), request.isTemporary)
      : request.memory ? device.allocate(std::max<size_t>(bytes, 1), *request.memory)
                       : std::aligned_alloc(alignment, llvm::alignTo(bytes + 1, alignment)));
  if (!address)
    throw Error(Code::OutOfMemory, concat("the host cannot allocate ", bytes, " bytes"));
  allocations[address] = {request, &device, allocationCount++};
  return address;
}

void Heap::deallocate(std::byte *address) {
  auto entry = allocations.extract(address);
  if (!entry)
    throw Error(Code::UseAfterFree,
                "this buffer was freed before, or the program did not allocate it");
  const Allocation &allocation = entry.mapped();
  temporaries.erase(allocation.number);
  unregisterHostMemory({address, allocation.bytes});
  if (allocation.memory)
    allocation.device->deallocate(address);
  else
    std::free(address);
}

bool Heap::disown(std::byte *address) {
  auto entry = allocations.find(address);
  if (entry == allocations.end() || !entry->second.device->isStreamOrdered(address))
    return false;
  temporaries.erase(entry->second.number);
  allocations.erase(entry);
  return true;
}

/// The end counts as inside, since an empty view may start there.
Heap::Allocations::iterator Heap::find(const std::byte *address) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return allocations.end();
  auto entry = std::prev(after);
  return address <= entry->first + entry->second.bytes ? entry : allocations.end();
}

void Heap::registerHostMemory(Device &device, std::span<std::byte> bytes) {
  if (bytes.empty() || (!device.sharesHostMemory() && device.memoryAt(bytes.data())))
    return;
  // Kernels must not find the start of a buffer registered and its end not.
  if (auto whole = find(bytes.data()); whole != allocations.end())
    bytes = {whole->first, whole->second.bytes};
  if (!registered.contains(bytes.data())) {
    device.registerHostMemory(bytes.data(), bytes.size());
    registered[bytes.data()] = &device;
  }
}

void Heap::unregisterHostMemory(std::span<std::byte> bytes) {
  auto next = registered.lower_bound(bytes.data());
  while (next != registered.end() && next->first < bytes.data() + bytes.size()) {
    auto [address, device] = *next;
    next = registered.erase(next);
    device->unregisterHostMemory(address);
  }
}

bool Heap::hasLeftovers(uint64_t since) const {
  return !registered.empty() || llvm::any_of(allocations, [&](const auto &entry) {
    return entry.second.number >= since && !entry.second.device->isStreamOrdered(entry.first);
  });
}

/// Any word may be an address. A number that only looks like one keeps memory, which is harmless.
void Heap::findAddressesIn(std::span<const std::byte> memory, llvm::SetVector<std::byte *> &found) {
  for (size_t at = 0; at + sizeof(void *) <= memory.size() && !allocations.empty();
       at += sizeof(void *)) {
    const std::byte *word = nullptr;
    std::memcpy(static_cast<void *>(&word), &memory[at], sizeof(void *));
    if (auto entry = find(word); entry != allocations.end())
      found.insert(entry->first);
  }
}

bool Heap::isPointedToFrom(std::span<const std::byte> memory) {
  llvm::SetVector<std::byte *> found;
  findAddressesIn(memory, found);
  return !found.empty();
}

void Heap::endCall() noexcept {
  if (allocations.empty() && registered.empty())
    return;
  temporaries.clear();
  llvm::SetVector<std::byte *> kept;
  for (auto [start, bytes] : roots)
    findAddressesIn({start, bytes}, kept);
  for (size_t next = 0; next < kept.size(); ++next) {
    const Allocation &allocation = allocations.at(kept[next]);
    if (!allocation.mayHoldAddresses)
      continue;
    std::vector<std::byte> contents(allocation.bytes);
    ignoringErrors([&] {
      allocation.device->copy(contents.data(), kept[next], contents.size(), nullptr);
      allocation.device->synchronize();
    });
    findAddressesIn(contents, kept);
  }
  for (std::byte *address : llvm::to_vector(llvm::make_first_range(allocations)))
    if (!kept.contains(address))
      ignoringErrors([&] { deallocate(address); });
  for (std::byte *address : llvm::to_vector(llvm::make_first_range(registered)))
    if (!kept.contains(address))
      ignoringErrors([&] { unregisterHostMemory({address, 1}); });
}

void Heap::setTemporary(const std::byte *address, bool isTemporary) {
  auto entry = find(address);
  if (entry == allocations.end())
    return;
  if (isTemporary)
    temporaries[entry->second.number] = entry->first;
  else
    temporaries.erase(entry->second.number);
}

void Heap::freeTemporaries(Device &device, uint64_t since,
                           llvm::ArrayRef<const std::byte *> except) {
  llvm::SmallVector<std::byte *> dead;
  size_t deadBytes = 0;
  for (auto entry = temporaries.lower_bound(since); entry != temporaries.end(); ++entry) {
    std::byte *start = entry->second;
    size_t bytes = allocations.at(start).bytes;
    if (llvm::none_of(except, [&](const std::byte *live) {
          return live >= start && live <= start + bytes;
        })) {
      dead.push_back(start);
      deadBytes += bytes;
    }
  }
  if (!llvm::all_of(dead, [&](std::byte *address) { return device.isStreamOrdered(address); })) {
    if (dead.size() < kDeadCountLimit && deadBytes < kDeadBytesLimit)
      return;
    device.synchronize();
  }
  for (std::byte *address : dead)
    deallocate(address);
}

} // namespace heddle
