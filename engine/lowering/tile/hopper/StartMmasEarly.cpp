// With no producer warp, the threads that multiply also start the next copies. They can do that
// while their wgmma runs:
//
//     barrier; copy async into slot i - 1; commit          barrier; acc = mma async (slot i, acc)
//     acc = mma(slot i, acc)                         =>    copy async into slot i - 1; commit
//                                                          await 0
//
// The barriers are in place by now. With none between the two, the MMA reads nothing that the
// copies write.
#include "dialects/Search.h"
#include "dialects/tile/Hopper.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Whether it does no more than start copies, and load and compute what they need.
bool onlyStartsCopies(Operation *op) {
  return !holds(op, [](Operation *inner) {
    return isa<BarrierOp, MmaOp>(inner) || inner->hasAttr(TileDialect::kScratch) ||
           !(isAsyncCopy(inner) || isa<scf::IfOp, CommitOp>(inner) || isMemoryEffectFree(inner) ||
             hasSingleEffect<MemoryEffects::Read>(inner));
  });
}

/// The first of the copies that come just before the MMA. Null if there are none.
Operation *copiesBefore(MmaOp mma) {
  Operation *first = nullptr;
  for (Operation *op = mma->getPrevNode(); op && onlyStartsCopies(op); op = op->getPrevNode())
    if (holds(op, isAsyncCopy))
      first = op;
  return first;
}

LogicalResult run(KernelState &state) {
  state.kernel.walk([&](MmaOp mma) {
    Operation *copies = isa<scf::ForOp>(mma->getParentOp()) && canRunAsynchronously(mma, state)
                            ? copiesBefore(mma)
                            : nullptr;
    if (!copies)
      return;
    auto comesLater = [&](Value operand) {
      Operation *op = operand.getDefiningOp();
      return op && op->getBlock() == mma->getBlock() && !op->isBeforeInBlock(copies);
    };
    auto canMove = [&](Value operand) {
      auto slot = operand.getDefiningOp<SlotOp>();
      return !comesLater(operand) || (slot && llvm::none_of(slot->getOperands(), comesLater));
    };
    if (!llvm::all_of(mma->getOperands(), canMove))
      return;
    OpBuilder b(mma);
    auto done = AwaitOp::create(b, mma.getLoc(), mma, 0);
    mma.getResult().replaceAllUsesExcept(done, done);
    for (Value operand : mma->getOperands())
      if (comesLater(operand))
        operand.getDefiningOp()->moveBefore(copies);
    mma->moveBefore(copies);
    mma->setAttr(kAsyncMma, b.getUnitAttr());
  });
  return success();
}

} // namespace

const NamedPass kStartMmasEarly("tile-start-mmas-early",
                                "Have a wgmma run while its threads start the next copies",
                                onEachKernel<run>);

} // namespace heddle::tile
