#include "devices/vulkan/VulkanDevice.h"

#include "devices/Driver.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <bit>
#include <chrono>
#include <sys/mman.h>

namespace heddle {
namespace {

constexpr size_t kAlignment = 256;

std::vector<DeviceListing> listCards() {
  std::vector<DeviceListing> cards;
  for (VkPhysicalDevice card : vulkanApi().cards) {
    VkPhysicalDeviceProperties properties;
    vulkanApi().GetPhysicalDeviceProperties(card, &properties);
    cards.push_back({concat("vulkan:", cards.size()), properties.deviceName, "vulkan"});
  }
  return cards;
}

std::unique_ptr<Device> openCard(int index, const DeviceOptions &options) {
  const std::vector<VkPhysicalDevice> &cards = vulkanApi().cards;
  if (index >= cards.size())
    throw Error(Code::Device, concat("there is no vulkan:", index, "; the loader sees ",
                                     cards.size(), " with Vulkan 1.2"));
  if (options.target && options.target->kind != TargetKind::Vulkan)
    throw Error(Code::Device, concat("vulkan:", index, " cannot run code for ",
                                     options.target->name, "; --device cpu can"));
  return std::make_unique<VulkanDevice>(index, cards[index]);
}

const DriverRegistration registration({"vulkan", /*isAutomatic=*/false, listCards, openCard});

} // namespace

VulkanDevice::~VulkanDevice() {
  while (!allocations.empty())
    deallocate(const_cast<std::byte *>(allocations.begin()->first));
}

const Target &VulkanDevice::target() const { return findTarget("vulkan"); }

VulkanDevice::Place VulkanDevice::find(const void *address) const {
  const auto *byte = static_cast<const std::byte *>(address);
  if (auto after = allocations.upper_bound(byte); after != allocations.begin())
    if (const auto &[start, allocation] = *std::prev(after); byte < start + allocation.bytes)
      return {&allocation.buffer, allocation.offset + (byte - start)};
  return {};
}

std::optional<Memory> VulkanDevice::memoryAt(const void *address) {
  Place place = find(address);
  if (!place.buffer)
    return std::nullopt;
  return place.isHidden() ? Memory::Device : Memory::HostShared;
}

VkDeviceAddress VulkanDevice::deviceAddress(const void *address) const {
  Place place = find(address);
  return place.buffer ? place.buffer->address + place.offset : 0;
}

void *VulkanDevice::allocate(size_t bytes, Memory memory) {
  bytes = std::max<size_t>(bytes, 1);
  VulkanBuffer buffer = context.createBuffer(bytes + kAlignment, memory == Memory::HostShared);
  size_t offset =
      -(buffer.mapped ? std::bit_cast<uintptr_t>(buffer.mapped) : buffer.address) % kAlignment;
  void *address = buffer.mapped ? buffer.mapped + offset
                                : mmap(nullptr, bytes, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) {
    context.destroy(buffer);
    throw Error(Code::OutOfMemory, concat("the host has no addresses left for ", bytes, " bytes"));
  }
  allocations[static_cast<std::byte *>(address)] = {buffer, bytes, offset};
  return address;
}

void VulkanDevice::deallocate(void *address) {
  auto entry = allocations.extract(static_cast<std::byte *>(address));
  if (!entry)
    throw Error(Code::UseAfterFree, name() + " did not allocate this memory, or has freed it");
  if (!entry.mapped().buffer.mapped)
    munmap(address, entry.mapped().bytes);
  context.destroy(entry.mapped().buffer);
}

void VulkanDevice::copy(void *to, const void *from, size_t bytes, Stream) {
  Place target = find(to), source = find(from);
  if (bytes == 0)
    return;
  if (!target.isHidden() && !source.isHidden()) {
    std::memmove(to, from, bytes);
    return;
  }
  if (target.buffer && source.buffer)
    return context.copy(*target.buffer, target.offset, *source.buffer, source.offset, bytes);
  VulkanBuffer relay = context.createBuffer(bytes, /*isMapped=*/true);
  llvm::scope_exit destroy([&] { context.destroy(relay); });
  if (target.buffer) {
    std::memcpy(relay.mapped, from, bytes);
    context.copy(*target.buffer, target.offset, relay, 0, bytes);
  } else {
    context.copy(relay, 0, *source.buffer, source.offset, bytes);
    std::memcpy(to, relay.mapped, bytes);
  }
}

void VulkanDevice::fill(void *to, std::span<const std::byte> pattern, size_t count, Stream stream) {
  std::vector<std::byte> bytes(pattern.size() * count);
  for (size_t at = 0; at < bytes.size(); at += pattern.size())
    std::ranges::copy(pattern, bytes.begin() + at);
  copy(to, bytes.data(), bytes.size(), stream);
}

// An event is the time at which it was recorded.
Event VulkanDevice::record(Stream) {
  return std::bit_cast<Event>(std::chrono::steady_clock::now().time_since_epoch().count());
}

double VulkanDevice::secondsBetween(Event start, Event stop) {
  std::chrono::steady_clock::duration ticks(std::bit_cast<int64_t>(stop) -
                                            std::bit_cast<int64_t>(start));
  return std::chrono::duration<double>(ticks).count();
}

} // namespace heddle
