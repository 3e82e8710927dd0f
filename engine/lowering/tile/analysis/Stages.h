// Which copies of a loop with `tile.stages` can run ahead of it.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

#include "values/Slice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

/// On a loop that had tile.stages, until its small loads are prefetched.
constexpr llvm::StringLiteral kWasStagedAttr = "heddle.was_staged";
/// On a copy that was written as a load, which nobody expects to be pipelined.
constexpr llvm::StringLiteral kImplicitAttr = "heddle.implicit";
/// A tile of at most this many is prefetched into registers, and a larger one into a buffer.
constexpr int64_t kFewRegisters = 8;

struct StagedLoop {
  mlir::scf::ForOp loop;
  /// Each is a tile.copy or a tile.gather_copy that refills a whole tile.alloc, which nothing uses
  /// earlier in an iteration or after the loop.
  llvm::MapVector<mlir::Operation *, AllocOp> copies;
  /// The copies and the ops of the body that compute their operands, in order.
  llvm::SmallVector<mlir::Operation *> producers;
};

/// With `explain`, warns of each copy that has to stay where it is.
StagedLoop findEarlyCopies(mlir::scf::ForOp loop, bool explain);

/// Erases the copies, and what only they needed.
void eraseProducers(const StagedLoop &staged);

/// In a staged loop, computes each integer that grows by a fixed step from the loop's counter. A
/// copy that depends on it then no longer depends on earlier iterations.
void deriveCarriedOffsets(mlir::scf::ForOp loop);

Condition runsAtAll(KernelBuilder &b, mlir::scf::ForOp loop);

/// What `tile.stages` asks for; 1 without it.
int64_t stagesOf(mlir::scf::ForOp loop);

/// Gives a buffer `count` slots, outside `loop`. Its users are left to be redirected.
AllocOp makeRing(AllocOp buffer, int64_t count, mlir::Operation *before);

/// Whether a load from global memory, directly in a loop, could be made in an earlier iteration.
/// `slice` then gets it and what it depends on.
bool canLoadEarly(mlir::Operation *load, Slice &slice);

/// The iteration `ahead` after `from`, or `from` if there is none. Loads then need no branch, at
/// whose end they would be waited for.
mlir::Value laterIteration(KernelBuilder &b, mlir::scf::ForOp loop, mlir::Value from,
                           int64_t ahead);

} // namespace heddle::tile
