// Whether a kernel can hand its copies to a producer warp, and which ones.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "values/Slice.h"

namespace heddle::tile {

/// One thread that repeats a part of the kernel ahead of the team.
struct Role {
  /// The loops and branches around its work, and what computes the operands of all that.
  Slice ops;
  /// The values among those that loops carry.
  llvm::DenseSet<mlir::Value> carried;
  /// Of an issuer.
  llvm::SmallVector<MmaOp> mmas;
};

/// Copies that are first needed by the same op, and so share a pipe.
struct CopyGroup {
  llvm::SmallVector<CopyOp> copies;
  /// The first and the last op of the copies' block that read any of the buffers.
  mlir::Operation *firstReader = nullptr, *lastReader = nullptr;
  int64_t slots = 1;
  bool isInLoop = false;
  bool onlyWgmmaReads = true;

  /// The ops that read any of the buffers.
  llvm::SmallVector<mlir::Operation *> readers() const;
  bool isReadBy(const Role &issuer) const;
};

/// A tile.store or a tile.atomic_add.
struct TileWrite {
  template <typename Op>
  explicit TileWrite(Op op)
      : op(op), value(op.getValue()), target(op.getTarget()), indices(op.getIndices()) {}

  mlir::Operation *op;
  mlir::TypedValue<mlir::RankedTensorType> value;
  mlir::TypedValue<mlir::MemRefType> target;
  mlir::OperandRange indices;
  /// Of its boxes, how many each warp can have under way.
  int64_t depth = 2;
};

struct SpecializationPlan {
  llvm::SmallVector<CopyGroup> groups;
  /// Those that TMA takes over.
  llvm::SmallVector<TileWrite> stores;
  /// It makes the copies.
  Role producer;
  /// They start MMAs on tensor memory, each in a warp of its own.
  llvm::SmallVector<Role, 3> issuers;

  /// For each copy, the grid axes along which all blocks copy the same.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<int, 3>> alikeAlong;
  /// The copies whose tiles other blocks may read as well, in other iterations.
  llvm::DenseSet<mlir::Operation *> overlapping;
  /// The grid axis along which pairs of blocks share the `multicast` copies.
  std::optional<int> pairedAxis;
  llvm::DenseSet<mlir::Operation *> multicast;
  /// The first grid axis along which some blocks have more iterations than others.
  std::optional<int> unevenAxis;

  void repeatInAllRoles(mlir::Operation *op);
  llvm::SmallVector<MmaOp> delegatedMmas() const;
  bool isReadByTeam(const CopyGroup &group) const;
  bool isMulticast(const CopyGroup &group) const {
    return llvm::any_of(group.copies, [&](CopyOp copy) { return multicast.contains(copy); });
  }
  /// What each TMA instruction of the copy fetches.
  Box boxOf(CopyOp copy) const;
};

/// Marks the kernel's written arguments as disjoint. Says in a remark why there is no plan.
std::optional<SpecializationPlan> planSpecialization(KernelState &state);

/// The buffer that a tma_store of this tile goes through.
mlir::MemRefType stagingType(const TileWrite &store, int64_t warps);

} // namespace heddle::tile
