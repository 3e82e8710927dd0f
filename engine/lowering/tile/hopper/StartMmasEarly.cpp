// With no producer warp, the threads that multiply also start the next copies. They can do that
// while their wgmma runs:
//
//     barrier; copy async into slot i - 1; commit          barrier; acc = mma async (slot i, acc)
//     acc = mma(slot i, acc)                         =>    copy async into slot i - 1; commit
//                                                          await 0
//
// The barriers are in place by now. With none between the two, the MMA reads nothing that the
// copies write.
//
// If the loop does nothing else, the tensor cores need not pause at all:
//
//     acc = mma async (slot i, acc); await 1
//     wait for slot i + 1; barrier; copy async into slot i - 1; commit
#include "dialects/Search.h"
#include "dialects/tile/Hopper.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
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

/// Whether the MMA may run on into the next iteration, since the loop only accumulates.
bool hasLoopToItself(MmaOp mma) {
  auto loop = cast<scf::ForOp>(mma->getParentOp());
  auto carried = dyn_cast<BlockArgument>(mma.getAccumulator());
  auto isHarmless = [&](Operation &op) {
    return &op == mma || isa<WaitOp, BarrierOp, NVVM::FenceProxyOp>(op) || onlyStartsCopies(&op);
  };
  return carried && carried.getOwner() == loop.getBody() && carried.hasOneUse() &&
         mma->hasOneUse() && &*mma->use_begin() == loop.getTiedLoopYieldedValue(carried) &&
         isa<MemRefType>(mma.getA().getType()) && llvm::all_of(*loop.getBody(), isHarmless);
}

/// With stages to spare, the barrier before the copies also serves the next iteration's MMA.
bool awaitNextSlot(MmaOp mma, Operation *copies) {
  auto meeting = llvm::filter_to_vector(
      llvm::make_pointer_range(llvm::make_range(mma->getBlock()->begin(), mma->getIterator())),
      llvm::IsaPred<WaitOp, NVVM::FenceProxyOp, BarrierOp>);
  auto wait = meeting.size() == 3 ? dyn_cast<WaitOp>(meeting.front()) : nullptr;
  if (!wait || wait.getPending() < 2 || !isa<BarrierOp>(meeting.back()))
    return false;
  for (Operation *op : meeting) {
    OpBuilder(mma->getParentOp()).clone(*op);
    op->moveBefore(copies);
  }
  wait.setPending(wait.getPending() - 1);
  return true;
}

void awaitLater(MmaOp mma, AwaitOp await, Operation *copies) {
  auto loop = cast<scf::ForOp>(mma->getParentOp());
  OpBuilder b(copies);
  loop->setAttr(kAccumulatorsInFlight, b.getUnitAttr());
  await.setPending(1);
  await->moveBefore(copies);
  if (!awaitNextSlot(mma, copies))
    BarrierOp::create(b, mma.getLoc(), Scope::Cta);
  // Or else a loop of no trips would set the registers just before the last wait, and ptxas would
  // then wait after every instruction.
  OpOperand *start = loop.getTiedLoopInit(cast<BlockArgument>(mma.getAccumulator()));
  b.setInsertionPoint(loop);
  start->set(AwaitOp::create(b, mma.getLoc(), start->get(), 0));
  b.setInsertionPointAfter(loop);
  Value sum = loop.getTiedLoopResult(start);
  auto done = AwaitOp::create(b, mma.getLoc(), sum, 0);
  sum.replaceAllUsesExcept(done, done);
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
    bool runsOn = hasLoopToItself(mma);
    OpBuilder b(mma);
    auto done = AwaitOp::create(b, mma.getLoc(), mma, 0);
    mma.getResult().replaceAllUsesExcept(done, done);
    for (Value operand : mma->getOperands())
      if (comesLater(operand))
        operand.getDefiningOp()->moveBefore(copies);
    mma->moveBefore(copies);
    mma->setAttr(kAsyncMma, b.getUnitAttr());
    if (runsOn)
      awaitLater(mma, done, copies);
  });
  return success();
}

} // namespace

const NamedPass kStartMmasEarly("tile-start-mmas-early",
                                "Have a wgmma run while its threads start the next copies",
                                onEachKernel<run>);

} // namespace heddle::tile
