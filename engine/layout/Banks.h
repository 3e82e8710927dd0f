// Bank conflicts: how long shared memory takes over an access, and how to arrange it better.
//
// Shared memory is a row of banks, each of which gives one word a pass. Lanes are served in
// consecutive groups, as many as could fill the row once: with 32 banks of 4 bytes, 32 lanes that
// read 4 bytes each, or 8 that read 16. Lanes that want the same word share it. A group takes as
// many passes as its busiest bank has different words.
//
// So 32 lanes that each read one f32 from a column of a row-major 32x32 tile all meet in one bank,
// and take 32 passes. One element of padding a row, or swizzle(5, 0, 5), makes that 1.
#pragma once

#include "layout/Layout.h"

namespace heddle {

struct BankModel {
  int banks = 32;
  int bankBytes = 4;
};

struct BankConflicts {
  /// What each lane moves in one instruction.
  int accessBits = 0;
  /// The passes of the slowest group. 1 means that there is no conflict.
  int64_t ways = 1;
  int64_t passes = 0;
  /// What it would take without conflicts.
  int64_t idealPasses = 0;
};

/// For one instruction, from each lane's byte address. A negative address is an idle lane.
BankConflicts conflictsOfInstruction(std::span<const int64_t> addresses, int accessBytes,
                                     BankModel model = {});

/// For reading or writing all of `fragment` at the origin of `shared`, in the widest vectors that
/// both allow, up to 128 bits. It has the rank of `shared`, and is no larger.
BankConflicts conflictsOfAccess(const Layout &fragment, const Layout &shared, int elementBits,
                                BankModel model = {});

/// Rearrangements under which none of the accesses has a conflict or gets narrower.
struct ConflictRemedies {
  /// The simplest swizzle, and the least padding of the rows. Each is missing if none does it.
  std::optional<Layout> swizzled;
  std::optional<Layout> padded;
};

/// Any swizzle or padding that `shared` has is set aside first.
ConflictRemedies findRemedies(std::span<const Layout> fragments, const Layout &shared,
                              int elementBits, BankModel model = {});

} // namespace heddle
