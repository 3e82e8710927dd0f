// How many bits a matrix instruction keeps while it adds.
//
// The fp8 tensor cores of Ada and Hopper align the products and the accumulator to the largest of
// them, and cut each off 13 bits below that one's leading bit. Added to 4096, 0.4 gives 4096. So a
// long sum of positive terms falls ever further short, although the accumulator's type is f32.
#pragma once

#include "hardware/Intrinsic.h"

namespace heddle {

inline constexpr int kNarrowFractionBits = 13;

/// cuBLASLt adds a narrow accumulator to a real f32 after this many products.
inline constexpr int kPromotionInterval = 128;

/// Elsewhere mma.sync widens fp8 to f16, or has a wider accumulator.
inline bool accumulatesNarrowly(const Intrinsic &mma, const Target &target) {
  return isFloat(mma.a().type) && bitWidth(mma.a().type) == 8 && mma.c().type == ElementType::F32 &&
         (mma.family == Family::Wgmma ||
          (mma.family == Family::MmaSync && target.generation == 89));
}

} // namespace heddle
