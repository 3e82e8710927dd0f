// CDNA's copies from global memory straight to LDS.
//
// One instruction fills consecutive bytes, lane after lane. So each lane works out which element
// belongs at its offset, and the swizzle goes into the address that it reads.
//
// There are no groups to wait for, only a count: `vmcnt(n)` returns when all but the last n loads
// have landed. So every wave has to issue the same number for each copy, whatever it skips. An
// element outside the source is read from beyond the end of a buffer, which gives zero; and where
// a copy is left out, or takes another way, the wave waits for all.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

/// On a loop across whose barriers such copies stay in flight.
constexpr llvm::StringLiteral kCopiesInFlight = "heddle.copies_in_flight";

/// How many instructions each wave issues for the op. 0 if it cannot be such a copy.
int64_t directLoadsOf(mlir::Operation *copy, const DispatchContext &context);

void waitForDirectLoads(KernelBuilder &b, int64_t leaving);

} // namespace heddle::tile
