// Which parts of a kernel can run once for a whole block, rather than once for each thread.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::cpu {

bool isBlockBarrier(mlir::Operation *op);

/// On an op with regions that computes a uniform value, or on a uniform branch that is to be
/// shared.
constexpr llvm::StringLiteral kUniformAttr = "heddle.uniform";

/// An scf.if that picks threads by comparing their x with a uniform bound. Its loop can leave out
/// the others, as in each round of a tree reduction.
struct Selection {
  mlir::arith::CmpIPredicate predicate;
  mlir::Value bound;
};

/// Whether LLVM could run several threads' copies of an op as one, were it innermost.
bool isVectorizable(mlir::Operation *op);

class BlockLevel {
public:
  /// For a kernel whose body is a single block.
  explicit BlockLevel(mlir::func::FuncOp kernel);

  /// Whether all threads of a block have the same value. Nothing read from memory counts as such.
  /// Nor does a value that was made after this analysis.
  bool isUniform(mlir::Value value) const { return uniform.contains(value); }
  /// Whether this is a loop or a branch that all threads take alike, and that is to stay outside
  /// the loops over threads: it holds a barrier, or would keep those loops from being vectorised.
  bool isShared(mlir::Operation *op) const { return shared.contains(op); }
  /// False if some barrier is under control flow that may differ between threads.
  bool hasOnlyUniformBarriers() const { return uniformBarriers; }
  std::optional<Selection> selectionOf(mlir::Operation *op) const;

private:
  llvm::DenseSet<mlir::Value> uniform;
  llvm::DenseSet<mlir::Operation *> shared;
  bool uniformBarriers = true;
};

/// The values that a loop or branch hands from one place to the next: any of `sources` becomes each
/// of `targets`.
struct CarriedValue {
  llvm::SmallVector<mlir::OpOperand *, 2> sources;
  llvm::SmallVector<mlir::Value, 2> targets;
};
llvm::SmallVector<CarriedValue> carriedValues(mlir::Operation *op);

} // namespace heddle::cpu
