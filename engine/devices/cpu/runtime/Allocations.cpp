#include "devices/cpu/runtime/Allocations.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>

namespace heddle::cpu {
namespace {

constexpr size_t kAlignment = 256;
/// A process may have only so many mappings, so after this many, small allocations go unguarded.
constexpr size_t kMostGuarded = 8192;
constexpr size_t kSmallBytes = 1 << 20;
constexpr size_t kGuardBytes = 256 << 20;
constexpr size_t kLargest = size_t{1} << 46;

size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

Error outOfMemory(size_t bytes) {
  return {Code::OutOfMemory, concat("the CPU device cannot allocate ", bytes, " bytes")};
}

size_t physicalMemory() { return size_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

} // namespace

void fillUnwritten(void *begin, size_t bytes) {
  std::fill_n(static_cast<uint32_t *>(begin), (bytes + 3) / 4, kUnwrittenWord);
}

Pages::Pages(size_t wanted) : bytes(roundUp(std::min(wanted, kLargest), sysconf(_SC_PAGESIZE))) {
  void *mapping = mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)
    throw outOfMemory(wanted);
  begin = static_cast<std::byte *>(mapping) + kGuardBytes;
  if (wanted > kLargest || mprotect(begin, bytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, bytes + 2 * kGuardBytes);
    throw outOfMemory(wanted);
  }
}

Pages &Pages::operator=(Pages &&other) noexcept {
  std::swap(begin, other.begin);
  std::swap(bytes, other.bytes);
  return *this;
}

Pages::~Pages() {
  if (begin)
    munmap(begin - kGuardBytes, bytes + 2 * kGuardBytes);
}

void Pages::forbid(size_t offset, size_t length) {
  madvise(begin + offset, length, MADV_DONTNEED);
  mprotect(begin + offset, length, PROT_NONE);
}

Allocations::~Allocations() {
  for (auto &[address, allocation] : byAddress)
    if (!allocation.pages.data())
      std::free(allocation.begin);
}

void *Allocations::allocate(size_t bytes) {
  // Pages are mapped on first touch, where a shortage would be the end of the process.
  if (bytes > physicalMemory())
    throw outOfMemory(bytes);
  Allocation allocation{.bytes = bytes};
  if (bytes >= kSmallBytes || byAddress.size() < kMostGuarded) {
    allocation.pages = Pages(std::max<size_t>(bytes, 1));
    allocation.begin = allocation.pages.data();
    allocation.limit = allocation.begin + allocation.pages.size() + kGuardBytes;
  } else {
    size_t padded = roundUp(bytes, kAlignment) + kAlignment;
    allocation.begin = static_cast<std::byte *>(std::aligned_alloc(kAlignment, padded));
    if (!allocation.begin)
      throw outOfMemory(bytes);
    allocation.limit = allocation.begin + padded;
    std::fill(allocation.begin, allocation.limit, std::byte{});
  }
  std::byte *begin = allocation.begin;
  if (watched)
    fillUnwritten(begin, bytes);
  byAddress.emplace(begin, std::move(allocation));
  return begin;
}

void Allocations::deallocate(void *address) {
  if (!address)
    return;
  auto found = byAddress.find(static_cast<std::byte *>(address));
  if (found == byAddress.end() || found->second.freed)
    throw Error(Code::UseAfterFree, "this memory was freed before, or is not a device allocation");
  Allocation &allocation = found->second;
  if (watched) {
    allocation.freed = true;
    if (allocation.pages.data())
      allocation.pages.forbid(0, allocation.pages.size());
    return;
  }
  if (!allocation.pages.data())
    std::free(allocation.begin);
  byAddress.erase(found);
}

const Allocation *Allocations::find(const void *address) const {
  const auto *byte = static_cast<const std::byte *>(address);
  auto after = byAddress.upper_bound(byte);
  if (after == byAddress.begin())
    return nullptr;
  const Allocation &allocation = std::prev(after)->second;
  return byte < allocation.limit ? &allocation : nullptr;
}

std::span<const std::byte> Allocations::gapAround(const std::byte *address) const {
  auto after = byAddress.upper_bound(address);
  const std::byte *begin = after == byAddress.begin() ? nullptr : std::prev(after)->second.limit;
  return {begin, after == byAddress.end() ? address + kLargest : after->first};
}

void Allocations::check(const void *address, size_t bytes, const char *action) const {
  const Allocation *allocation = find(address);
  if (!allocation || bytes == 0)
    return;
  if (allocation->freed)
    throw Error(Code::UseAfterFree, concat(action, " memory that was freed"));
  size_t offset = static_cast<const std::byte *>(address) - allocation->begin;
  if (bytes > allocation->bytes || offset > allocation->bytes - bytes)
    throw Error(Code::OutOfBounds, concat(action, " ", bytes, " bytes at offset ", offset,
                                          " of an allocation of ", allocation->bytes));
}

bool Allocations::isUnwritten(const std::byte *word) const {
  const Allocation *allocation = find(word);
  if (!allocation || std::memcmp(word, &kUnwrittenWord, sizeof kUnwrittenWord) != 0)
    return false;
  size_t index = (word - allocation->begin) / sizeof kUnwrittenWord;
  return index >= allocation->holdsData.size() || !allocation->holdsData[index];
}

void Allocations::noteWrite(const void *to, size_t bytes, const void *from) {
  const Allocation *found = watched ? find(to) : nullptr;
  if (!found)
    return;
  const auto *begin = static_cast<const std::byte *>(to);
  std::vector<bool> &holdsData = byAddress.at(found->begin).holdsData;
  for (const std::byte *word = wordOf(begin); word < begin + bytes; word += sizeof kUnwrittenWord) {
    if (std::memcmp(word, &kUnwrittenWord, sizeof kUnwrittenWord) != 0 ||
        (from && isUnwritten(wordOf(static_cast<const std::byte *>(from) +
                                    std::max<ptrdiff_t>(word - begin, 0)))))
      continue;
    size_t index = (word - found->begin) / sizeof kUnwrittenWord;
    holdsData.resize(std::max(holdsData.size(), index + 1));
    holdsData[index] = true;
  }
}

} // namespace heddle::cpu
