// With S stages, each buffer that a loop refills becomes a ring of S slots:
//
//     for s in 0 .. S-2:  if iteration s exists: copy async into slot s;  commit
//     for each iteration i:
//       wait until all but S-2 groups are done            // slot i has arrived
//       if iteration i+S-1 exists: copy async into the slot that iteration i-1 used;  commit
//       the rest of the body, on slot i
//
// A group is committed even when it is empty, so the counts hold for any number of trips, and no
// part of the body is duplicated. One barrier after the wait serves both the copy and the body.
#include "lowering/tile/passes/Prefetch.h"
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Diagnostics.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class Pipeliner {
public:
  Pipeliner(StagedLoop staged, int64_t stages)
      : staged(std::move(staged)), loop(this->staged.loop), stages(stages), b(loop.getLoc(), loop) {
  }

  void run() {
    for (auto [copy, buffer] : staged.copies)
      rings[buffer] = makeRing(buffer, stages, loop);
    auto entered = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt;
    Condition runs = arith::CmpIOp::create(b, entered, loop.getLowerBound(), loop.getUpperBound());
    for (int64_t slot = 0; slot < stages - 1; ++slot)
      startCopies(loop.getLowerBound(), slot, slot, runs);

    Index slot = carrySlot();
    b.setInsertionPointToStart(loop.getBody());
    WaitOp::create(b, stages - 2);
    startCopies(loop.getInductionVar(), stages - 1, (slot + (stages - 1)) % stages, nullptr);
    for (auto [buffer, ring] : rings)
      buffer.replaceAllUsesWith(slotOf(buffer, slot));
    b.setInsertionPointAfter(loop);
    WaitOp::create(b, 0);
    eraseProducers(staged);
    for (auto [buffer, ring] : rings)
      buffer.erase();
  }

private:
  Value slotOf(AllocOp buffer, Index slot) {
    return SlotOp::create(b, buffer.getLoc(), buffer.getType(), rings[buffer], b.value(slot));
  }

  Index carrySlot() {
    IRRewriter rewriter(b);
    auto next = [&](OpBuilder &at, Location location, ArrayRef<BlockArgument> carried) {
      KernelBuilder inner(location, at);
      return SmallVector<Value>{inner.value((inner.index(carried.front()) + 1) % stages)};
    };
    loop = cast<scf::ForOp>(**loop.replaceWithAdditionalYields(rewriter, b.value(0), false, next));
    return b.index(loop.getRegionIterArgs().back());
  }

  /// For the iteration that comes `ahead` after `from`, if there is one.
  void startCopies(Value from, int64_t ahead, Index slot, Condition exists) {
    Value count = arith::ConstantOp::create(b, b.getIntegerAttr(from.getType(), ahead));
    Value distance = b.createOrFold<arith::MulIOp>(loop.getStep(), count);
    // Compared as what is left, which cannot overflow.
    Value left = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), from);
    exists = b.both(exists, arith::CmpIOp::create(b, arith::CmpIPredicate::ugt, left, distance));
    b.when(exists, [&] {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), b.createOrFold<arith::AddIOp>(from, distance));
      for (auto [buffer, ring] : rings)
        mapping.map(buffer.getResult(), slotOf(buffer, slot));
      for (Operation *op : staged.producers)
        if (Operation *early = b.clone(*op, mapping); staged.copies.contains(op))
          early->setAttr("async", b.getUnitAttr());
    });
    CommitOp::create(b);
  }

  StagedLoop staged;
  scf::ForOp loop;
  int64_t stages;
  KernelBuilder b;
  llvm::MapVector<AllocOp, AllocOp> rings;
};

/// As many of the stages as there is room for.
int64_t stagesThatFit(const StagedLoop &staged, int64_t wanted, KernelState &state) {
  auto bytesWith = [&](int64_t stages) {
    DenseMap<Operation *, int64_t> copies;
    for (auto [copy, buffer] : staged.copies)
      copies[buffer] = stages;
    return packBuffers(state.kernel, state.values, copies).bytes;
  };
  int64_t stages = wanted;
  int64_t room = sharedBytesAvailable(state.kernel, state.target);
  while (stages > 1 && bytesWith(stages) > room)
    --stages;
  if (stages < wanted)
    emitRemark(staged.loop->getLoc(), Code::Pipelining)
        << wanted << " stages would take " << bytesWith(wanted) << " bytes of workgroup memory and "
        << state.target.name << " has " << room << ", so the loop gets " << stages;
  return stages;
}

LogicalResult run(KernelState &state) {
  SmallVector<scf::ForOp> loops;
  state.kernel.walk([&](scf::ForOp loop) { loops.push_back(loop); });
  // What only overlapping arguments run is not worth a warning.
  bool explain = !state.kernel->hasAttr(kForOverlapAttr);
  for (scf::ForOp loop : loops) {
    int64_t wanted = stagesOf(loop);
    StagedLoop staged = wanted > 1 ? findEarlyCopies(loop, explain) : StagedLoop();
    for (auto [copy, buffer] : staged.copies)
      if (loop->isAncestor(buffer) && state.target.features.cpAsync)
        buffer->moveBefore(loop);
    KernelState current(state.kernel, state.target);
    loop->removeAttr(TileDialect::kStages);
    if (staged.copies.empty())
      continue;
    if (!state.target.features.cpAsync)
      prefetchIntoRegisters(staged, wanted, current);
    else if (int64_t stages = stagesThatFit(staged, wanted, current); stages > 1)
      Pipeliner(std::move(staged), stages).run();
  }
  return success();
}

} // namespace

const NamedPass kPipelineLoops("tile-pipeline-loops",
                               "Start the copies of a loop with tile.stages some iterations early",
                               onEachKernel<run>);

} // namespace heddle::tile
