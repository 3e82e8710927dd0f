// How a team splits one MMA: a grid of warps, each with a block of the result, which it covers
// with one matrix instruction repeated. The catalogue's layouts make this the same for mma.sync,
// MFMA and WMMA.
#pragma once

#include "hardware/Intrinsic.h"
#include "lowering/tile/dispatch/Variant.h"

namespace heddle::tile {

struct WarpGrid {
  int64_t rows = 1, columns = 1;
  /// Whether M is the slow axis of the warps' numbers.
  bool mFirst = false;
  /// Warps beyond the grid repeat its work.
  int64_t copies = 1;

  /// One warp's part, spread over the grid. Where a side has no dimension, its warps hold copies.
  Layout spread(Layout part, int rowDim, int columnDim) const;
};

struct MmaPlan {
  const Intrinsic *intrinsic = nullptr;
  WarpGrid grid;
  /// Instructions in one warp's block, along M and N.
  int64_t down = 1, across = 1;
  /// How many of the instruction's values along K an element of the operands holds.
  int64_t packing = 1;

  /// The elements along K that one instruction takes.
  int64_t stepDepth() const { return intrinsic->k / packing; }

  /// M by `depth`, `depth` by N, and M by N. Instructions come one after the other in the
  /// registers, those of one step along K together.
  Layout a(int64_t depth) const;
  Layout b(int64_t depth) const;
  Layout c() const;
  /// M by the scales of `depth`, for side 0, or N by those for side 1.
  Layout scales(int side, int64_t depth) const;
  std::string describe() const;
};

/// The target's instructions for these element types. Those for tf32 stand in for missing f32 ones.
std::vector<const Intrinsic *> intrinsicsFor(const Target &target, mlir::Type a, mlir::Type b,
                                             mlir::Type c, bool allowsTf32);

/// Whether an instruction is used without being asked for by name.
bool isOrdinary(const Intrinsic &intrinsic);

/// Whether the instruction takes the op's types and scales, and is the one that it names, if any.
bool suits(const Intrinsic &instruction, MmaOp op);

/// The target's instructions on registers that suit the op, of one kind or the other.
std::vector<const Intrinsic *> intrinsicsFor(MmaOp op, const Target &target, bool warpgroupWide);

/// Whether the instruction must start from zero, with its result added to the op's accumulator
/// afterwards, since it would cut that accumulator's low bits off.
bool promotesPartialSums(MmaOp op, const Intrinsic &instruction, const Target &target);

/// Nothing if no instruction and grid divide the tile.
std::optional<MmaPlan> planMma(MmaOp op, const DispatchContext &context,
                               llvm::ArrayRef<const Intrinsic *> intrinsics,
                               const LayoutWishes &wishes);

/// An operand's layout as it is stored.
inline Layout asStored(const Layout &layout, bool transposed) {
  return transposed ? layout.transposed() : layout;
}

} // namespace heddle::tile
