// Which parts of a kernel can run once for a whole block, rather than once for each thread.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::cpu {

bool isBlockBarrier(mlir::Operation *op);

class BlockLevel {
public:
  /// For a kernel whose body is a single block.
  explicit BlockLevel(mlir::func::FuncOp kernel);

  /// Whether all threads of a block have the same value. Nothing read from memory counts as such.
  bool isUniform(mlir::Value value) const { return !varying.contains(value); }
  /// Whether this is a loop or a branch that all threads take alike, and that is to stay outside
  /// the loops over threads: it holds a barrier, or would keep those loops from being vectorised.
  bool isShared(mlir::Operation *op) const { return shared.contains(op); }
  /// False if some barrier is under control flow that may differ between threads.
  bool hasOnlyUniformBarriers() const { return uniformBarriers; }

private:
  void analyze(mlir::Block &block);
  void analyzeControlFlow(mlir::Operation *op);
  bool wantsSharing(mlir::Operation *op) const;

  llvm::DenseSet<mlir::Value> varying;
  llvm::DenseSet<mlir::Operation *> shared;
  bool uniformBarriers = true;
  bool hasPrivateArrays = false;
};

/// The values that a loop or branch hands from one place to the next: any of `sources` becomes each
/// of `targets`.
struct CarriedValue {
  llvm::SmallVector<mlir::OpOperand *, 2> sources;
  llvm::SmallVector<mlir::Value, 2> targets;
};
llvm::SmallVector<CarriedValue> carriedValues(mlir::Operation *op);

} // namespace heddle::cpu
