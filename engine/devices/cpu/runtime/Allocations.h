// The CPU device's global memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

namespace heddle::cpu {

/// What memory holds until something writes it. It is a NaN as an f32 and as two f16 or bf16, so
/// it shows in results, and it lets the sanitizer tell what host code has left unwritten.
constexpr uint32_t unwrittenWord = 0xFFD7FFB3;
void fillUnwritten(void *begin, size_t bytes);
inline const std::byte *wordOf(const std::byte *address) {
  return address - reinterpret_cast<uintptr_t>(address) % sizeof unwrittenWord;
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

private:
  bool watched;
  std::map<const std::byte *, Allocation> byAddress;
};

} // namespace heddle::cpu
