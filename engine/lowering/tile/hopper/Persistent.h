// One block on each SM goes through all the blocks that a launch asked for. Its producer can then
// fetch for the next one while the consumers still finish this one.
#pragma once

#include "lowering/tile/hopper/Plan.h"

namespace heddle::tile {

struct PersistentGrid {
  mlir::scf::ForOp loop;
  /// Of the grid that the launch asked for.
  llvm::SmallVector<mlir::Value, 3> sizes;
  /// In the loop: whether the cluster's two blocks are neighbours along the plan's paired axis.
  mlir::Value isPaired;
};

/// Puts the kernel's whole body into that loop, and adds the grid's three sizes as arguments.
PersistentGrid makePersistent(mlir::gpu::GPUFuncOp kernel, SpecializationPlan &plan);

/// Adds an argument after the kernel's own, and before its attributions.
mlir::BlockArgument appendArgument(mlir::gpu::GPUFuncOp kernel, mlir::Type type,
                                   mlir::DictionaryAttr attributes = nullptr);

} // namespace heddle::tile
