// What the tile passes have in common.
#pragma once

#include "lowering/gpu/NamedPass.h"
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

void insertTileDialects(mlir::DialectRegistry &registry);

/// `Derived` has `static LogicalResult runOnKernel(KernelState &)`.
template <typename Derived>
struct TilePass : TargetedPass<Derived> {
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    insertTileDialects(registry);
  }

  mlir::LogicalResult runFor(mlir::ModuleOp program, const Target &target) {
    bool allPassed = true;
    for (mlir::gpu::GPUFuncOp kernel : kernelsOf(program))
      allPassed &= succeeded(withTiles(kernel, target, Derived::runOnKernel));
    return mlir::success(allPassed);
  }
};

std::unique_ptr<mlir::Pass> createPreparePass(const Target &target);
std::unique_ptr<mlir::Pass> createSplitOverlappingCopiesPass(const Target &target);
std::unique_ptr<mlir::Pass> createInferLayoutsPass(const Target &target);
std::unique_ptr<mlir::Pass> createReserveScratchPass(const Target &target);
std::unique_ptr<mlir::Pass> createSpecializeWarpsPass(const Target &target);
std::unique_ptr<mlir::Pass> createSpecializeDisjointPass(const Target &target);
std::unique_ptr<mlir::Pass> createPipelineLoopsPass(const Target &target);
std::unique_ptr<mlir::Pass> createPackBuffersPass(const Target &target);
std::unique_ptr<mlir::Pass> createInsertBarriersPass(const Target &target);
std::unique_ptr<mlir::Pass> createDispatchPass(const Target &target);

} // namespace heddle::tile
