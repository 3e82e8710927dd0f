#include "devices/Replay.h"

#include <algorithm>
#include <cstring>

namespace heddle {
namespace {

constexpr Address kOffsetMask = (Address(1) << kRegionShift) - 1;

/// Copies what the two have in common.
void overlay(Address address, std::span<std::byte> bytes, Address from, const void *data,
             size_t size) {
  Address begin = std::max(address, from), end = std::min(address + bytes.size(), from + size);
  if (begin < end)
    std::memcpy(&bytes[begin - address], static_cast<const char *>(data) + (begin - from),
                end - begin);
}

} // namespace

Address Replay::addressOf(const void *pointer) const {
  auto raw = reinterpret_cast<Address>(pointer);
  size_t count = std::min<size_t>(allocations.size(), UINT16_MAX - kFirstAllocation);
  for (size_t number = count; number-- > 0;)
    if (Address offset = raw - reinterpret_cast<Address>(allocations[number].data());
        offset < allocations[number].size())
      return (number + kFirstAllocation) << kRegionShift | offset;
  return raw & kOffsetMask;
}

std::byte *Replay::pointerTo(Address address) const {
  size_t region = address >> kRegionShift;
  if (region == kRawRegion)
    return std::bit_cast<std::byte *>(address);
  return region - kFirstAllocation < allocations.size()
             ? allocations[region - kFirstAllocation].data() + (address & kOffsetMask)
             : nullptr;
}

bool Replay::read(const Trace &trace, int moment, Address address,
                  std::span<std::byte> bytes) const {
  std::ranges::fill(bytes, std::byte{0});
  if (isOwnedByBlock(address)) {
    for (const Trace::Write &write : trace.writes)
      if (write.moment < moment)
        overlay(address, bytes, write.address, &trace.journal[write.data], write.bytes);
    return true;
  }
  bool isKnown = false;
  auto take = [&](Address from, const void *data, size_t size) {
    overlay(address, bytes, from, data, size);
    isKnown |= from <= address && address + bytes.size() <= from + size;
  };
  if (size_t number = (address >> kRegionShift) - kFirstAllocation; number < allocations.size())
    take(address & ~kOffsetMask, allocations[number].data(), allocations[number].size());
  for (const auto &[from, contents] : trace.snapshots)
    take(from, contents.data(), contents.size());
  for (auto write = trace.writes.rbegin(); write != trace.writes.rend() && write->moment >= moment;
       ++write)
    overlay(address, bytes, write->address, &trace.journal[write->data], write->bytes);
  return isKnown;
}

} // namespace heddle
