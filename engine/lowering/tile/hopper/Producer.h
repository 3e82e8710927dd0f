// The thread of a specialised kernel that fetches, and what it shares with the consumers.
#pragma once

#include "lowering/tile/hopper/Persistent.h"

#include <map>

namespace heddle::tile {

struct Supply {
  explicit Supply(mlir::gpu::GPUFuncOp kernel) : kernel(kernel) {}

  /// The tensor map for boxes of a MappedView. The first use adds it as an argument.
  mlir::Value mapOf(mlir::Value memory, const Box &box);
  /// The copy's buffer in one slot of its ring.
  mlir::Value slotOf(KernelBuilder &builder, CopyOp copy, mlir::Value slot) const;

  mlir::gpu::GPUFuncOp kernel;
  llvm::DenseMap<const CopyGroup *, mlir::Value> pipes;
  /// By copy.
  llvm::DenseMap<mlir::Operation *, mlir::Value> rings;
  /// By their kTensorMapAttr and kMapAxesAttr.
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Attribute>, mlir::Value> maps;
};

/// Repeats the plan's share of the grid's loop, with TMA loads in the place of its copies.
void buildFetches(KernelBuilder &builder, const SpecializationPlan &plan,
                  const PersistentGrid &grid, Supply &supply);

} // namespace heddle::tile
