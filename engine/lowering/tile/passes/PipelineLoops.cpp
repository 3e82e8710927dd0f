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
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/cdna/DirectToLds.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class Pipeliner {
public:
  /// With `loads`, the copies go straight to LDS, and take that many instructions together.
  Pipeliner(StagedLoop staged, int64_t stages, int64_t loads)
      : staged(std::move(staged)), loop(this->staged.loop), stages(stages), loads(loads),
        b(loop.getLoc(), loop) {}

  void run() {
    for (auto [copy, buffer] : staged.copies)
      rings[buffer] = makeRing(buffer, stages, loop);
    Condition runs = runsAtAll(b, loop);
    for (int64_t slot = 0; slot < stages - 1; ++slot)
      startCopies(loop.getLowerBound(), slot, slot, runs);

    Index slot = carrySlot();
    b.setInsertionPointToStart(loop.getBody());
    if (loads)
      loop->setAttr(kCopiesInFlight, b.getUnitAttr());
    wait(stages - 2);
    startCopies(loop.getInductionVar(), stages - 1, (slot + (stages - 1)) % stages, nullptr);
    for (auto [buffer, ring] : rings)
      buffer.replaceAllUsesWith(slotOf(buffer, slot));
    b.setInsertionPointAfter(loop);
    wait(0);
    eraseProducers(staged);
    for (auto [buffer, ring] : rings)
      buffer.erase();
  }

private:
  void wait(int64_t groups) {
    if (loads)
      waitForDirectLoads(b, groups * loads);
    WaitOp::create(b, groups);
  }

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
    auto start = [&] {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), b.createOrFold<arith::AddIOp>(from, distance));
      for (auto [buffer, ring] : rings)
        mapping.map(buffer.getResult(), slotOf(buffer, slot));
      for (Operation *op : staged.producers)
        if (Operation *early = b.clone(*op, mapping); staged.copies.contains(op)) {
          early->setAttr("async", b.getUnitAttr());
          if (loads)
            early->setAttr(kCountedAttr, b.getUnitAttr());
        }
    };
    if (loads)
      b.when(exists, start, [&] { waitForDirectLoads(b, 0); });
    else
      b.when(exists, start);
    CommitOp::create(b);
  }

  StagedLoop staged;
  scf::ForOp loop;
  int64_t stages, loads;
  KernelBuilder b;
  llvm::MapVector<AllocOp, AllocOp> rings;
};

int64_t bytesWith(const StagedLoop &staged, int64_t stages, KernelState &state) {
  DenseMap<Operation *, int64_t> copies;
  for (auto [copy, buffer] : staged.copies)
    copies[buffer] = stages;
  return packBuffers(state.kernel, state.values, copies).bytes;
}

/// As many of the stages as there is room for.
int64_t stagesThatFit(const StagedLoop &staged, int64_t wanted, KernelState &state) {
  int64_t stages = wanted;
  int64_t room = sharedBytesAvailable(state.kernel, state.target);
  while (stages > 1 && bytesWith(staged, stages, state) > room)
    --stages;
  if (stages < wanted)
    emitRemark(staged.loop->getLoc(), Code::Pipelining)
        << wanted << " stages would take " << bytesWith(staged, wanted, state)
        << " bytes of workgroup memory and " << state.target.name << " has " << room
        << ", so the loop gets " << stages;
  return stages;
}

/// Of all copies together. 0 unless each can go straight to LDS, and two stages fit there.
int64_t directLoadsOf(const StagedLoop &staged, KernelState &state) {
  int64_t loads = 0;
  for (auto [copy, buffer] : staged.copies) {
    int64_t own = tile::directLoadsOf(copy, DispatchContext(state, cast<TileOp>(copy)));
    if (!own)
      return 0;
    loads += own;
  }
  return bytesWith(staged, 2, state) <= sharedBytesAvailable(state.kernel, state.target) ? loads
                                                                                         : 0;
}

LogicalResult run(KernelState &state) {
  SmallVector<scf::ForOp> loops;
  state.kernel.walk([&](scf::ForOp loop) { loops.push_back(loop); });
  // What only overlapping arguments run is not worth a warning.
  bool explain = !state.kernel->hasAttr(kForOverlapAttr);
  for (scf::ForOp loop : loops) {
    int64_t wanted = stagesOf(loop);
    StagedLoop staged = wanted > 1 ? findEarlyCopies(loop, explain) : StagedLoop();
    loop->removeAttr(TileDialect::kStages);
    if (wanted > 1 && state.target.isNvidia())
      loop->setAttr(kWasStagedAttr, UnitAttr::get(loop.getContext()));
    if (staged.copies.empty())
      continue;
    SmallVector<std::pair<AllocOp, Operation *>> hoisted;
    for (auto [copy, buffer] : staged.copies)
      if (loop->isAncestor(buffer)) {
        hoisted.emplace_back(buffer, copy);
        buffer->moveBefore(loop);
      }
    KernelState current(state.kernel, state.target);
    int64_t loads = directLoadsOf(staged, current);
    if (!state.target.features.cpAsync && !loads) {
      // There it shares memory with more.
      for (auto [buffer, copy] : hoisted)
        buffer->moveBefore(copy);
      prefetchIntoRegisters(staged, wanted, current);
    } else if (int64_t stages = stagesThatFit(staged, wanted, current); stages > 1) {
      Pipeliner(std::move(staged), stages, loads).run();
    }
  }
  return success();
}

} // namespace

const NamedPass kPipelineLoops("tile-pipeline-loops",
                               "Start the copies of a loop with tile.stages some iterations early",
                               onEachKernel<run>);

} // namespace heddle::tile
