// One record of an access for each cell of a page.
//
// Plain records take 8 bytes, which is too much where a cell is one byte. But those of one page are
// alike: few sites, few agents, and times that lie close together. So they can be packed, without
// loss, into fields that are only as wide as this page needs:
//
//   | time - earliest: 8 bits or more | agent: 8 or more | which of the page's sites: 1 or more |
//
// A record that does not fit widens them all. Compressing idle pages would save more, but would
// make each access of a scatter pay for a whole page.
#pragma once

#include "devices/cpu/sanitizer/Ordering.h"

#include <span>

namespace heddle::cpu {

enum class AccessKind : uint32_t {
  None,
  Read,
  AtomicRead,
  /// Kept among the reads, since two of them do not race.
  AtomicUpdate,
  AsyncRead,
  Write,
  /// A cp.async before its wait. It is unordered even with its own thread.
  CopyInFlight,
  AsyncWrite,
};

struct AccessRecord {
  static constexpr uint32_t kAgentLimit = 1 << 15, kSiteLimit = 1 << 14;

  static AccessRecord of(Moment time, Agent agent, SiteId site, AccessKind kind) {
    return {time, agent % kAgentLimit, site < kSiteLimit ? site : 0, kind};
  }
  bool writes() const { return kind >= AccessKind::Write; }

  Moment time;
  Agent agent : 15;
  SiteId site : 14;
  AccessKind kind : 3;
};
static_assert(sizeof(AccessRecord) == 8);

class PackedRecords {
public:
  /// Empty cells that are wide enough for `examples`. Null if those differ too much to gain by it.
  /// Times that have outgrown `before` get more bits than they had there, so that a page whose
  /// times move on is not packed over and over.
  static std::unique_ptr<PackedRecords> suitedTo(std::span<const AccessRecord> examples,
                                                 size_t cells, const PackedRecords *before);

  AccessRecord get(size_t cell) const;
  /// Returns false, and changes nothing, if the record needs wider fields.
  bool trySet(size_t cell, AccessRecord record);

private:
  int bits() const { return useBits + agentBits + timeBits; }
  /// Where its site and kind are in `uses`, which they join if they are new.
  size_t useOf(AccessRecord record);

  /// Only their sites and kinds count. The first stands for no access.
  std::vector<AccessRecord> uses{AccessRecord{}};
  Moment earliest = 0;
  int useBits = 0, agentBits = 0, timeBits = 0;
  std::vector<std::byte> codes;
};

/// Takes no memory until it is first set.
class Records {
public:
  struct Format {
    size_t cells;
    bool packs;
  };

  bool empty() const { return !plain && !packed; }
  template <bool mayBePacked = true>
  [[gnu::always_inline]] AccessRecord get(size_t cell) const {
    return plain ? plain[cell] : mayBePacked && packed ? packed->get(cell) : AccessRecord{};
  }
  /// Returns false, and changes nothing, if that would need more memory.
  template <bool mayBePacked = true>
  [[gnu::always_inline]] bool trySet(size_t cell, AccessRecord record) {
    if (!plain)
      return mayBePacked && packed && packed->trySet(cell, record);
    plain[cell] = record;
    return true;
  }
  void set(size_t cell, AccessRecord record, const Format &format) {
    if (!trySet(cell, record))
      growToSet(cell, record, format);
  }
  /// Splits each cell into 2^shift, which makes those of `format`.
  void split(int shift, const Format &format);

private:
  void growToSet(size_t cell, AccessRecord record, const Format &format);
  std::unique_ptr<AccessRecord[]> unpack(int shift, const Format &format) const;
  void assign(std::unique_ptr<AccessRecord[]> records, const Format &format);

  std::unique_ptr<AccessRecord[]> plain;
  std::unique_ptr<PackedRecords> packed;
};

} // namespace heddle::cpu
