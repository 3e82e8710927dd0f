// In a loop with tile.stages, a load of a scalar or a small tile is made one iteration early:
//
//     for i:                          s = load x[first]
//       s = load x[i]         =>      for i, carrying s:
//       use s                           next = load x[i + 1, or i in the last iteration]
//                                       use s
//
// Otherwise its whole latency would pass in each iteration, however early the copies start.
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Search.h"
#include "dialects/observe/Observe.h"
#include "dialects/tile/Hopper.h"
#include "lowering/tile/analysis/Stages.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

SmallVector<Value> loadAt(KernelBuilder &b, scf::ForOp loop, const Slice &slice,
                          ArrayRef<Operation *> loads, Value iteration) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration);
  for (Operation *op : slice)
    b.clone(*op, mapping);
  return llvm::map_to_vector(loads,
                             [&](Operation *load) { return mapping.lookup(load->getResult(0)); });
}

void prefetch(scf::ForOp loop, const Slice &slice, ArrayRef<Operation *> loads) {
  KernelBuilder b(loop.getLoc(), loop);
  auto loadFirst = [&](OpBuilder &, Location) {
    scf::YieldOp::create(b, loadAt(b, loop, slice, loads, loop.getLowerBound()));
  };
  auto loadNone = [&](OpBuilder &, Location) {
    scf::YieldOp::create(b, llvm::map_to_vector(loads, [&](Operation *load) {
                           return b.zero(load->getResult(0).getType());
                         }));
  };
  ValueRange first = scf::IfOp::create(b, runsAtAll(b, loop), loadFirst, loadNone).getResults();
  IRRewriter rewriter(b);
  DictionaryAttr attributes = loop->getDiscardableAttrDictionary();
  loop = cast<scf::ForOp>(**loop.replaceWithAdditionalIterOperands(rewriter, first, false));
  loop->setDiscardableAttrs(attributes);

  // Working out the addresses then takes no time from the tensor cores.
  b.setInsertionPointToStart(loop.getBody());
  if (auto mmas = loop.getOps<MmaOp>(); !mmas.empty() && (*mmas.begin())->hasAttr(kAsyncMma))
    b.setInsertionPointAfter(*mmas.begin());
  Operation *end = loop.getBody()->getTerminator();
  end->setOperands(
      end->getNumOperands() - loads.size(), loads.size(),
      loadAt(b, loop, slice, loads, laterIteration(b, loop, loop.getInductionVar(), 1)));
  for (auto [load, early] : llvm::zip(loads, loop.getRegionIterArgs().take_back(loads.size())))
    load->getResult(0).replaceAllUsesWith(early);
  for (Operation *op : llvm::reverse(slice))
    if (op->use_empty())
      op->erase();
}

LogicalResult run(KernelState &state) {
  SmallVector<scf::ForOp> loops;
  state.kernel.walk([&](scf::ForOp loop) {
    if (loop->removeAttr(kWasStagedAttr))
      loops.push_back(loop);
  });
  // The debugger shows each access as it is written.
  if (holdsAny<observe::ValueOp>(state.kernel))
    return success();
  for (scf::ForOp loop : loops) {
    int64_t spare = 2 * kFewRegisters;
    Slice slice;
    SmallVector<Operation *> loads;
    for (Operation &op : *loop.getBody()) {
      if (!isa<LoadOp, GatherOp, memref::LoadOp>(op) ||
          !getElementTypeOrSelf(op.getResult(0)).isIntOrFloat())
        continue;
      int64_t registers = std::max<int64_t>(registersOf(op.getResult(0).getType()), 1);
      if (Slice own; registers <= std::min(spare, kFewRegisters) && canLoadEarly(&op, own)) {
        spare -= registers;
        slice.insert_range(own);
        loads.push_back(&op);
      }
    }
    if (!loads.empty())
      prefetch(loop, slice, loads);
  }
  return success();
}

} // namespace

const NamedPass kPrefetchLoads("tile-prefetch-loads",
                               "Make the small loads of a pipelined loop one iteration early",
                               onEachKernel<run>);

} // namespace heddle::tile
