// Which copies of a loop with `tile.stages` can run ahead of it.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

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

} // namespace heddle::tile
