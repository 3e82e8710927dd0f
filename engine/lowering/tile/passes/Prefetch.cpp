#include "lowering/tile/passes/Prefetch.h"

#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/LayoutRules.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

RankedTensorType tileOf(TileOp copy, MemRefType buffer, const DispatchContext &context) {
  auto gather = dyn_cast<GatherCopyOp>(*copy);
  int64_t run = std::max<int64_t>(16 / elementBytes(buffer.getElementType()), 1);
  return withLayout(
      RankedTensorType::get(buffer.getShape(), buffer.getElementType()),
      gather ? layoutOfCopy(gather, context)
             : coalescedOrPadded(buffer.getShape(), run, context.lanes(), context.warps()));
}

/// What each copy reads `ahead` iterations after `from`.
SmallVector<Value> load(KernelBuilder &b, const StagedLoop &staged, scf::ForOp loop,
                        ArrayRef<Type> types, Value from, int64_t ahead) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), laterIteration(b, loop, from, ahead));
  SmallVector<Value> tiles;
  for (Operation *op : staged.producers) {
    Operation *early = b.clone(*op, mapping);
    if (auto copy = dyn_cast<CopyOp>(early))
      tiles.push_back(LoadOp::create(b, op->getLoc(), types[tiles.size()], copy.getSource(),
                                     copy.getSourceIndices(), /*padding=*/nullptr));
    else if (auto gather = dyn_cast<GatherCopyOp>(early))
      tiles.push_back(GatherOp::create(b, op->getLoc(), types[tiles.size()], gather.getMemory(),
                                       gather.getIndices(), gather.getMask(), /*padding=*/nullptr,
                                       gather.getUnchecked()));
    if (staged.copies.contains(op))
      early->erase();
  }
  return tiles;
}

} // namespace

void prefetchIntoRegisters(const StagedLoop &staged, int64_t stages, KernelState &state) {
  scf::ForOp loop = staged.loop;
  SmallVector<Type> types;
  int64_t registers = 0, spare = 0;
  for (auto [copy, buffer] : staged.copies) {
    DispatchContext context(state, cast<TileOp>(copy));
    types.push_back(tileOf(cast<TileOp>(copy), buffer.getType(), context));
    // Around a loop, LLVM's AMD back end gives each byte a register of its own.
    bool isUnpacked = state.target.isAmd() && elementBytes(buffer.getType().getElementType()) == 1;
    registers += registersOf(types.back()) * (isUnpacked ? 4 : 1);
    // The rest is for the loop's own work. With half, matmuls on RDNA spill.
    spare = std::max<int64_t>(context.spareRegisters() / 3, 0);
  }
  int64_t depth = std::min(stages - 1, spare / registers);
  if (depth < stages - 1)
    emitRemark(loop.getLoc(), Code::Pipelining)
        << (state.target.features.directToLdsBytes
                ? "these copies cannot go straight to LDS"
                : state.target.name + " has no asynchronous copies")
        << ", so each further stage takes " << registers << " of the " << spare
        << " registers that a thread can spare, and the loop gets " << depth + 1;
  if (depth == 0)
    return;

  KernelBuilder b(loop.getLoc(), loop);
  auto loadFirst = [&](OpBuilder &, Location) {
    SmallVector<Value> tiles;
    for (int64_t ahead = 0; ahead < depth; ++ahead)
      tiles.append(load(b, staged, loop, types, loop.getLowerBound(), ahead));
    scf::YieldOp::create(b, tiles);
  };
  auto loadNone = [&](OpBuilder &, Location) {
    SmallVector<Value> tiles;
    for (int64_t ahead = 0; ahead < depth; ++ahead)
      for (Type type : types)
        tiles.push_back(arith::ConstantOp::create(b, b.getZeroAttr(type)));
    scf::YieldOp::create(b, tiles);
  };
  ValueRange first = scf::IfOp::create(b, runsAtAll(b, loop), loadFirst, loadNone).getResults();

  // The queue is filled in below, once the loop has its new arguments.
  IRRewriter rewriter(b);
  loop = cast<scf::ForOp>(**loop.replaceWithAdditionalIterOperands(rewriter, first, false));
  ValueRange waiting = loop.getRegionIterArgs().take_back(first.size());
  b.setInsertionPointAfter(staged.copies.back().first);
  SmallVector<Value> queue(waiting.drop_front(types.size()));
  queue.append(load(b, staged, loop, types, loop.getInductionVar(), depth));
  Operation *end = loop.getBody()->getTerminator();
  end->setOperands(end->getNumOperands() - queue.size(), queue.size(), queue);
  for (auto [entry, tile] : llvm::zip(staged.copies, waiting)) {
    auto [copy, buffer] = entry;
    b.setInsertionPoint(copy);
    StoreOp::create(b, copy->getLoc(), tile, buffer, ValueRange());
  }
  eraseProducers(staged);
}

} // namespace heddle::tile
