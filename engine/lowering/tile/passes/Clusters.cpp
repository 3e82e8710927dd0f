#include "lowering/tile/passes/Clusters.h"

#include "dialects/Search.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/DispatchContext.h"

using namespace mlir;

namespace heddle::tile {
namespace {

bool isClusterBarrier(Operation *op) {
  auto barrier = dyn_cast_or_null<BarrierOp>(op);
  return barrier && barrier.getScope() == Scope::Cluster;
}

/// Whether another op, or another run of this one, may touch the global memory that it does.
bool meetsOthers(TileOp op, gpu::GPUFuncOp kernel) {
  return holds(kernel, [&](Operation *other) {
    if ((other == op && !op->getParentOfType<LoopLikeOpInterface>()) ||
        (isa<AtomicAddOp>(*op) && isa<AtomicAddOp>(other)))
      return false;
    for (const Access &mine : accessesOf(op))
      for (const Access &theirs : accessesOf(other))
        if ((mine.writes || theirs.writes) && !mine.isShared() &&
            mayOverlap(mine.root, theirs.root))
          return true;
    return false;
  });
}

} // namespace

void prepareClusterOps(gpu::GPUFuncOp kernel) {
  bool isOneBlock = llvm::product_of(clusterSizeOf(kernel)) == 1;
  SmallVector<TileOp> ops;
  kernel.walk([&](TileOp op) {
    if (op.getScope() == Scope::Cluster)
      ops.push_back(op);
  });
  for (TileOp op : ops) {
    OpBuilder builder(op);
    if (!isOneBlock && meetsOthers(op, kernel)) {
      if (!isClusterBarrier(op->getPrevNode()))
        BarrierOp::create(builder, op.getLoc(), Scope::Cluster);
      builder.setInsertionPointAfter(op);
      if (!isClusterBarrier(op->getNextNode()))
        BarrierOp::create(builder, op.getLoc(), Scope::Cluster);
    }
    if (isOneBlock || (isa<CopyOp, FillOp>(*op) && writesWorkgroupMemory(op)))
      op->setAttr("scope", builder.getAttr<ScopeAttr>(Scope::Cta));
  }
}

} // namespace heddle::tile
