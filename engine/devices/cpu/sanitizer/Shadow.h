// What the sanitizer remembers of each piece of memory: its last write, and two reads since.
//
// A page's cells are as wide as the narrowest access that it has seen, up to 16 bytes, so findings
// are exact to the byte, and vector accesses cost little.
#pragma once

#include "devices/cpu/sanitizer/Records.h"

namespace heddle::cpu {

struct ShadowPage {
  static constexpr int kBits = 12;
  static constexpr size_t kBytes = size_t{1} << kBits;
  /// Narrower cells may get packed records, which are smaller but slower.
  static constexpr size_t kPackedBelow = 4;

  static size_t offsetOf(const void *address) {
    return reinterpret_cast<uintptr_t>(address) % kBytes;
  }
  /// The cells that cover a range within the page, which are first made narrow enough.
  std::pair<size_t, size_t> cellsOf(const void *address, size_t length) {
    size_t offset = offsetOf(address);
    if (int shift = std::countr_zero(offset | length); shift < cellShift) [[unlikely]]
      narrowTo(shift);
    return {offset >> cellShift, (offset + length) >> cellShift};
  }
  AccessRecord lastWrite(const void *address) const {
    return writes.get(offsetOf(address) >> cellShift);
  }
  void setLastWrite(const void *address, size_t length, AccessRecord record);
  template <bool mayBePacked = true>
  [[gnu::always_inline]] void forgetReads(size_t cell) {
    reads.trySet<mayBePacked>(cell, {});
    otherReads.trySet<mayBePacked>(cell, {});
  }
  bool isKnownValid(const std::byte *address, size_t length) const {
    return address >= validBegin && address + length <= validEnd;
  }

  int cellShift = 4;
  bool mayPack = false;
  /// Whether the valid range is the device's own memory.
  bool isAllocation = false;
  const std::byte *validBegin = nullptr, *validEnd = nullptr;
  Records writes, reads, otherReads;
  Records::Format format{kBytes >> cellShift, false};

private:
  void narrowTo(int shift);
};

/// Calls `visit(address, length)` for the part of a range in each page, until it returns false.
template <typename Visit>
bool forEachPage(const std::byte *address, size_t length, Visit visit) {
  for (size_t done = 0, part; done < length; done += part) {
    part = std::min(length - done, ShadowPage::kBytes - ShadowPage::offsetOf(address + done));
    if (!visit(address + done, part))
      return false;
  }
  return true;
}

/// The pages of a whole address space, made as they are asked for.
class Shadow {
public:
  explicit Shadow(bool mayPack) : mayPack(mayPack) {}

  /// Null unless pageOf() has given it lately.
  ShadowPage *recentPageOf(const void *address) {
    const Recent &recent = slotOf(numberOf(address));
    return recent.number == numberOf(address) ? recent.page : nullptr;
  }
  ShadowPage &pageOf(const void *address) {
    ShadowPage *page = recentPageOf(address);
    return page ? *page : find(numberOf(address));
  }

  /// Calls `visit(address, page)`, in no order.
  template <typename Visit>
  void forEach(Visit visit) const {
    for (const auto &[number, page] : pages)
      visit(reinterpret_cast<const std::byte *>(number << ShadowPage::kBits), *page);
  }

  /// To be called before a page gets its `otherReads`, for forgetOtherReads() to find them.
  void addsOtherReads(ShadowPage &page) {
    if (page.cellShift == 0)
      withOtherReads.push_back(&page);
  }
  /// Allows that they be dropped. That costs time when they are needed again, so it is done only
  /// where cells are single bytes, and once they add up.
  void forgetOtherReads();

private:
  struct Recent {
    uintptr_t number = ~uintptr_t{0};
    ShadowPage *page = nullptr;
  };
  static uintptr_t numberOf(const void *address) {
    return reinterpret_cast<uintptr_t>(address) >> ShadowPage::kBits;
  }
  Recent &slotOf(uintptr_t number) { return cache[(number * 0x9E3779B1 >> 16) % cache.size()]; }
  ShadowPage &find(uintptr_t number);

  const bool mayPack;
  std::array<Recent, 1024> cache;
  llvm::DenseMap<uintptr_t, std::unique_ptr<ShadowPage>> pages;
  std::vector<ShadowPage *> withOtherReads;
};

} // namespace heddle::cpu
