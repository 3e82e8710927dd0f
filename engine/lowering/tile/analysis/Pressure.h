// How many registers a kernel's tiles need at once.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::tile {

/// The most that are live across any tile op. Elementwise ops in between can go an element at a
/// time, so they do not count.
int64_t peakRegisters(mlir::gpu::GPUFuncOp kernel);

} // namespace heddle::tile
