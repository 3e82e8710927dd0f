// How one tile.mma runs on tcgen05.
//
// Row r of the accumulator is in lane r % 128 of tensor memory, and a warp reaches only one quarter
// of the lanes. So with 128 rows and 8 warps, warp w holds the 16 rows from
//
//     32 * (w % 4) + 16 * (w / 4)
//
// in the bricks of mma.sync. No two warps share a row, and an accumulator can become the next A
// without moving between threads.
#pragma once

#include "hardware/Intrinsic.h"
#include "lowering/tile/dispatch/Variant.h"

namespace heddle::tile {

struct Tcgen05Plan {
  /// Nothing, and `require` says why, if the op cannot use tcgen05.
  static std::optional<Tcgen05Plan> of(MmaOp op, const DispatchContext &context,
                                       Predicates &require);

  /// A tile with the op's rows and that many columns: in registers, with `run` neighbours in a
  /// thread, and in tensor memory.
  Layout inRegisters(int64_t columns, int64_t run) const;
  Layout inTensorMemory(int64_t columns) const;
  /// Each warp holds all scales, since each quarter of the lanes needs them.
  Layout scalesInRegisters(mlir::Value scales) const;

  const Intrinsic *instruction = nullptr;
  int64_t rows = 0, warpgroups = 1;
};

/// The columns that a tile takes in those places.
int64_t columnsOf(const Layout &places, mlir::Type element);

bool usesTcgen05(mlir::Operation *op, KernelState &state);

} // namespace heddle::tile
