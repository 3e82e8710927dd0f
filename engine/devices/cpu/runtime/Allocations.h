// The CPU device's global memory.
#pragma once

#include "support/Unwritten.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace heddle::cpu {

void fillUnwritten(void *begin, size_t bytes);
inline const std::byte *wordOf(const std::byte *address) {
  return address - reinterpret_cast<uintptr_t>(address) % sizeof kUnwrittenWord;
}

/// Zeroed pages between two that fault. They cost nothing until they are touched.
class Pages {
public:
  Pages() = default;
  explicit Pages(size_t bytes);
  Pages(Pages &&other) noexcept { *this = std::move(other); }
  Pages &operator=(Pages &&other) noexcept;
  ~Pages();

  std::byte *data() const { return begin; }
  size_t size() const { return bytes; }
  /// Gives a page-aligned range back to the system, and makes every access to it fault.
  void forbid(size_t offset, size_t length);

private:
  std::byte *begin = nullptr;
  size_t bytes = 0;
};

struct Allocation {
  std::byte *begin = nullptr;
  size_t bytes = 0;
  /// The end of the slack after it, which belongs to nothing else.
  std::byte *limit = nullptr;
  bool freed = false;
  /// Empty if it comes from the heap.
  Pages pages;
  /// By word: whether kUnwrittenWord has been written there as data. Empty until that happens.
  std::vector<bool> holdsData;
};

class Allocations {
public:
  /// When `watched`, new memory is marked unwritten and freed addresses are not handed out again.
  explicit Allocations(bool watched) : watched(watched) {}
  Allocations(const Allocations &) = delete;
  ~Allocations();

  void *allocate(size_t bytes);
  void deallocate(void *address);
  /// The allocation that holds `address`, or has it in its slack. Null for the host's own memory.
  const Allocation *find(const void *address) const;
  /// All the memory around such an address that no allocation has.
  std::span<const std::byte> gapAround(const std::byte *address) const;
  /// Throws if the range is freed, or runs past the end of its allocation.
  void check(const void *address, size_t bytes, const char *action) const;

  /// Whether the word at this address has had no write that noteWrite() heard of.
  bool isUnwritten(const std::byte *word) const;
  /// To be called after a write that may have left kUnwrittenWord. What it copied `from` unwritten
  /// memory stays unwritten.
  void noteWrite(const void *to, size_t bytes, const void *from = nullptr);

private:
  bool watched;
  std::map<const std::byte *, Allocation> byAddress;
};

} // namespace heddle::cpu
