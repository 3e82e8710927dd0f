// Who touches which memory, and where each workgroup buffer can lie.
#pragma once

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/analysis/Teams.h"
#include "values/Aliasing.h"

namespace heddle::tile {

/// The tile.alloc that this is, or is a slot of. Null for any other memref.
AllocOp allocationOf(mlir::Value memory);

/// Whether nothing but tile ops uses a buffer, so that its layout and lifetime are Heddle's.
bool isPrivateToTiles(AllocOp buffer);

int64_t bytesOf(AllocOp buffer);

struct TileAccess {
  mlir::Value root;
  bool writes = false;
  /// The view of the root that the op names.
  mlir::Value memory;

  bool isShared() const;
};

/// What the op itself touches, leaving out its regions, and what goes through a pipe.
llvm::SmallVector<TileAccess> accessesOf(mlir::Operation *op);
bool writesWorkgroupMemory(mlir::Operation *op);

/// Whether a per-thread op gives the same results earlier or later, if only those memrefs change.
bool isRepeatable(mlir::Operation *op, llvm::ArrayRef<mlir::Value> written);

/// Marks each argument that a specialised kernel may write as disjoint. The others may still
/// overlap one another.
void assumeDisjointArguments(mlir::gpu::GPUFuncOp kernel);

/// Places in workgroup memory for each tile.alloc, and for each op that has scratch.
struct Packing {
  llvm::MapVector<mlir::Operation *, int64_t> offsets;
  int64_t bytes = 0;
};

/// Lets buffers share memory where their lifetimes do not overlap. `copies` asks what would happen
/// if some of them were several times as large.
Packing packBuffers(mlir::gpu::GPUFuncOp kernel, ValueAnalysis &values,
                    const llvm::DenseMap<mlir::Operation *, int64_t> &copies =
                        llvm::DenseMap<mlir::Operation *, int64_t>());

/// The bytes that `packBuffers` places for this op; 0 for most.
int64_t sharedBytesOf(mlir::Operation *op);

/// What the kernel's own workgroup attributions leave of the target's memory.
int64_t sharedBytesAvailable(mlir::gpu::GPUFuncOp kernel, const Target &target);

} // namespace heddle::tile
