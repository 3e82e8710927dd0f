// The tile.warp ops are the steps of tile.mma, one by one. Each becomes tile ops `by warp` in the
// layouts of the emitter's MmaPlan, so both ways of writing an MMA end in the same variants.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {
struct Target;
} // namespace heddle

namespace heddle::tile {

/// The kernel must know its block size.
mlir::LogicalResult expandWarpOps(mlir::gpu::GPUFuncOp kernel, const Target &target);

} // namespace heddle::tile
