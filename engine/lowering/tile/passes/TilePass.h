// What the tile passes have in common.
#pragma once

#include "lowering/Passes.h"
#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

/// Whether there is a tile op or a register tile in `op`.
bool holdsTiles(mlir::Operation *op);

llvm::SmallVector<mlir::gpu::GPUFuncOp> kernelsOf(mlir::ModuleOp program);

/// Calls `run` if the kernel holds tiles. It is an error if tile-prepare has not seen them.
mlir::LogicalResult withTiles(mlir::gpu::GPUFuncOp kernel, const Target &target,
                              llvm::function_ref<mlir::LogicalResult(KernelState &)> run);

/// An error unless every register tile has its layout.
mlir::LogicalResult requireLayouts(mlir::gpu::GPUFuncOp kernel);

/// Makes a pass of a function that takes a KernelState.
template <auto run>
mlir::LogicalResult onEachKernel(mlir::ModuleOp program, const Target &target) {
  bool allPassed = true;
  for (mlir::gpu::GPUFuncOp kernel : kernelsOf(program))
    allPassed &= succeeded(withTiles(kernel, target, run));
  return mlir::success(allPassed);
}

} // namespace heddle::tile
