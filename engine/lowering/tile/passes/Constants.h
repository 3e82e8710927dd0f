#pragma once

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::tile {

/// Turns each constant tile whose elements differ into a load from a constant global, by the team
/// that holds it. The tiles have their layouts already.
void loadConstantTiles(mlir::gpu::GPUFuncOp kernel, llvm::function_ref<Scope(mlir::Value)> teamOf);

} // namespace heddle::tile
