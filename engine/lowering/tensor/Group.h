// The linalg ops that share one kernel: a root, the fill before it, and elementwise ops after it.
//
// After a reduction along rows, a block also takes the ops that go over the same rows again. So a
// softmax is one group of four:
//
//     m[i] = max x[i, j]    e[i, j] = exp(x[i, j] - m[i])    s[i] = sum e[i, j]    e[i, j] / s[i]
#pragma once

#include "lowering/tensor/Nest.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::tensors {

struct Member {
  mlir::linalg::LinalgOp op;
  /// From the root's loops to this op's.
  mlir::AffineMap loops;

  IndexedOperand read(mlir::OpOperand &operand) const;
  /// The op's result, or the memref that it writes.
  IndexedOperand written(int output) const;
};

struct Group {
  /// The root, then its consumers in order. The kernel takes the last one's place.
  llvm::SmallVector<Member> members;
  /// Fills of the members' outputs, which the kernel does in registers.
  llvm::SmallVector<mlir::linalg::FillOp> fills;
  /// What a consumer reads and what the group wrote before. Fusion is right only if they are apart.
  llvm::SmallVector<std::pair<mlir::Value, mlir::Value>> takenApart;

  mlir::linalg::LinalgOp root() const { return members.front().op; }
  Nest nest() const;
  /// Whether tile ops can do the work: every access is linear, and every body suits tiles.
  bool suitsTiles() const;
  bool readsLoopIndices() const;
  /// Whether a consumer runs along the root's reduction too.
  bool revisitsRows() const;
  /// The value that an output starts with, if it is the same throughout.
  mlir::Value startOf(const Member &member, int output) const;
  mlir::Value startOf(int output) const { return startOf(members.front(), output); }
  /// Whether anything outside the group can see an output.
  bool escapes(const Member &member, int output) const;
};

/// Whether a reduction's config lets a block take the ops that go over its rows again: it has none,
/// or one that gives only the tile.
bool leavesRowsWhole(mlir::Operation *op);

/// Gathers the ops around `root` that `isFree` allows and that can be fused with it.
Group formGroup(mlir::linalg::LinalgOp root, llvm::function_ref<bool(mlir::Operation *)> isFree);

} // namespace heddle::tensors
