// Ladder orders: a constant operand, permuted ahead of time so that loading it is simpler.
//
// The operand is cut into micro tiles of 16 rows by 32 bytes along K, which are stored one after
// the other. Each kind includes the one before it:
//
//   1  Each micro tile is contiguous, and row-major.
//   2  Its t-th 16 bytes are those that lane t points to in an ldmatrix, so the addresses are
//      linear and need no swizzle.
//   3  They are what lane t gets from that ldmatrix, so one plain load does the same. Only then
//      can values be packed more tightly than the MMA takes them.
//
// The orders come from NVIDIA's mma.sync. They hold on any target, at the cost of narrower loads.
#pragma once

#include "layout/Layout.h"

namespace heddle {

struct LadderOrder {
  /// 0 is row-major.
  int kind = 0;
  bool isB = true;
  /// The width of an operand as the MMA takes it: 4, 8, 16 or 32.
  int operandBits = 16;

  int64_t microDepth() const { return 256 / operandBits; }
  /// The offset of each element of an A of M by K, or a B of N by K, in whole micro tiles.
  Layout layout(int64_t rows, int64_t depth) const;
};

/// The first bit of value `number` in a run of packed values. In an interleaved word of 32 bits,
/// neighbours lie `widenedBits` apart, so that one mask picks out as many as fill a register.
int64_t packedBitPosition(int64_t number, int bits, bool interleaved, int widenedBits);

} // namespace heddle
