// Hopper's warpgroup MMA. Each of the four warps computes its own 16 rows when it issues the
// instruction; a wait holds all four until each has, as their operands may be reused after it.
#pragma once

#include "devices/cpu/runtime/Collective.h"
#include "hardware/Intrinsic.h"

namespace heddle::cpu {

/// What a lane gives first. Its part of A follows if that is in registers, then its accumulators.
struct WgmmaOperands {
  uint64_t descriptorA;
  uint64_t descriptorB;
  /// 0 overwrites the accumulators.
  uint64_t accumulates;
};

struct WgmmaForm {
  const Intrinsic *intrinsic = nullptr;
  bool aInRegisters = false;
  /// Whether M or N is contiguous in shared memory, rather than K.
  bool transposesA = false;
  bool transposesB = false;
  bool negates = false;
  bool saturates = false;
  /// See hardware/Accumulation.h.
  bool accumulatesNarrowly = false;
};

/// Its results are the accumulators.
Collective describeWgmma(const WgmmaForm &form);
void commitWgmma(CollectiveLanes &lanes);
void waitForWgmma(CollectiveLanes &lanes, size_t pending);
/// Holds a warp until the others of its warpgroup have come. It orders no accesses.
void meetWarpgroup(CollectiveLanes &lanes);

} // namespace heddle::cpu
