// A builder for the small idioms of thread-level code.
#pragma once

#include "hardware/Target.h"
#include "lowering/KernelBuilder.h"

namespace heddle {

/// Builds before one op of a kernel, at that op's location.
class ThreadBuilder : public KernelBuilder {
public:
  ThreadBuilder(mlir::Operation *op, const Target &target);

  mlir::Value isBelow(mlir::Value left, mlir::Value right);
  mlir::Value isEqual(mlir::Value left, mlir::Value right);
  /// Between integers and indices, as unsigned numbers.
  mlir::Value resize(mlir::Value value, mlir::Type type);

  // These are constants where the kernel knows its block size.
  Index blockSize(mlir::gpu::Dimension axis);
  Index threadCount();
  Index linearThreadId();
  Index subgroupId() { return linearThreadId() / target.subgroupSize; }
  Index subgroupCount() { return (threadCount() + target.subgroupSize - 1) / target.subgroupSize; }
  /// An upper bound on the block's threads.
  int64_t mostThreads() const;

  // These are i32s.
  mlir::Value lane();
  /// Fewer than the subgroup size in the last subgroup of a ragged block.
  mlir::Value laneCount();

  struct Shuffled {
    mlir::Value value;
    mlir::Value valid;
  };
  /// Shuffles a scalar or vector of any type, 32 bits at a time.
  Shuffled shuffle(mlir::Value value, mlir::gpu::ShuffleMode mode, mlir::Value offset,
                   mlir::Value width, bool amongActiveLanes = false);
  /// The lane that a shuffle reads from, which is the reader's own where it is not valid.
  Shuffled shuffleSource(mlir::gpu::ShuffleOp op);

  /// A new buffer in workgroup memory.
  mlir::Value sharedBuffer(mlir::MemRefType type, mlir::IntegerAttr alignment = {});
  /// A new buffer in workgroup memory for each group of `threads` neighbouring threads.
  mlir::Value bufferPerGroup(llvm::ArrayRef<int64_t> shape, mlir::Type element, int64_t threads);
  void subgroupBarrier();

  const Target &target;

private:
  mlir::gpu::GPUModuleOp kernels;
  std::optional<Extent3> knownBlock;
};

} // namespace heddle
