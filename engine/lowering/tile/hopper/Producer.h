// The thread of a specialised kernel that fetches, and what it shares with the consumers.
#pragma once

#include "lowering/tile/hopper/Persistent.h"

#include <map>

namespace heddle::tile {

struct Supply {
  explicit Supply(mlir::gpu::GPUFuncOp kernel) : kernel(kernel) {}

  /// The tensor map for boxes of one of the kernel's arguments. The first use adds it as another.
  mlir::Value mapOf(mlir::Value memory, const Box &box);
  /// The copy's buffer in one slot of its ring.
  mlir::Value slotOf(KernelBuilder &builder, CopyOp copy, mlir::Value slot) const;

  mlir::gpu::GPUFuncOp kernel;
  llvm::DenseMap<const CopyGroup *, mlir::Value> pipes;
  /// By copy.
  llvm::DenseMap<mlir::Operation *, mlir::Value> rings;
  /// By their kTensorMapAttr.
  std::map<std::vector<int64_t>, mlir::Value> maps;
};

/// The indices of a copy or a store, which may have been left out.
llvm::SmallVector<mlir::Value> originOf(KernelBuilder &builder,
                                        mlir::TypedValue<mlir::MemRefType> memory,
                                        mlir::ValueRange indices);

/// Repeats the plan's share of the grid's loop, with TMA loads in the place of its copies.
void buildFetches(KernelBuilder &builder, const SpecializationPlan &plan,
                  const PersistentGrid &grid, Supply &supply);

} // namespace heddle::tile
