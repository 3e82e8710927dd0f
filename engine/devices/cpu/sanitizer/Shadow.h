// What the sanitizer remembers of each piece of memory: its last write, and two reads since.
//
// A page's cells are as wide as the narrowest access that it has seen, up to 16 bytes, and each of
// the three kinds of record is allocated only when first needed. Floats that are only read cost two
// or four times their size, and those that are only written twice.
#pragma once

#include "devices/cpu/sanitizer/Ordering.h"

namespace heddle::cpu {

enum class AccessKind : uint32_t {
  None,
  Read,
  /// Kept among the reads, since two of them do not race.
  Atomic,
  AsyncRead,
  Write,
  /// A cp.async before its wait. It is unordered even with its own thread.
  CopyInFlight,
  AsyncWrite,
};

struct AccessRecord {
  static constexpr uint32_t agentLimit = 1 << 15, siteLimit = 1 << 14;

  Moment time;
  Agent agent : 15;
  SiteId site : 14;
  AccessKind kind : 3;

  bool writes() const { return kind >= AccessKind::Write; }
};
static_assert(sizeof(AccessRecord) == 8);

struct ShadowPage {
  static constexpr int bits = 12;
  static constexpr size_t bytes = size_t{1} << bits;
  using Records = std::unique_ptr<AccessRecord[]>;

  /// Makes cells no wider than 2^shift bytes.
  void narrowTo(int shift);
  AccessRecord *require(Records &records) const {
    if (!records) [[unlikely]]
      records = std::make_unique<AccessRecord[]>(bytes >> cellShift);
    return records.get();
  }

  int cellShift = 4;
  Records writes, reads, otherReads;
  /// A range of global memory that is known to be valid, and whether it is the device's own.
  const std::byte *validBegin = nullptr, *validEnd = nullptr;
  bool isAllocation = false;
};

class Shadow {
public:
  ShadowPage &pageOf(const void *address) {
    uintptr_t number = reinterpret_cast<uintptr_t>(address) >> ShadowPage::bits;
    Recent &recent = cache[(number * 0x9E3779B1 >> 16) % cache.size()];
    if (recent.number != number) [[unlikely]]
      recent = {number, &find(number)};
    return *recent.page;
  }

  /// Of kind None if there was none.
  AccessRecord lastWrite(const void *address);
  void forgetReads();
  size_t bytesOfWrites() const;

private:
  struct Recent {
    uintptr_t number = ~uintptr_t{0};
    ShadowPage *page = nullptr;
  };
  ShadowPage &find(uintptr_t number);

  std::array<Recent, 1024> cache;
  llvm::DenseMap<uintptr_t, std::unique_ptr<ShadowPage>> pages;
};

} // namespace heddle::cpu
