#include "lowering/tile/passes/Clusters.h"

#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/DispatchContext.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace heddle::tile {
namespace {

bool isClusterBarrier(Operation *op) {
  auto barrier = dyn_cast_or_null<BarrierOp>(op);
  return barrier && barrier.getScope() == Scope::Cluster;
}

enum class Meeting : uint8_t { Never, IfArgumentsOverlap, Possible };

/// Whether another op, or another run of this one, may touch the global memory that it does.
Meeting meetingOf(TileOp op, gpu::GPUFuncOp kernel) {
  Meeting meeting = Meeting::Never;
  kernel.walk([&](Operation *other) {
    if ((other == op && !op->getParentOfType<LoopLikeOpInterface>()) ||
        (isa<AtomicAddOp>(*op) && isa<AtomicAddOp>(other)))
      return;
    for (const TileAccess &mine : accessesOf(op))
      for (const TileAccess &theirs : accessesOf(other))
        if ((mine.writes || theirs.writes) && !mine.isShared() &&
            mayOverlap(mine.memory, theirs.memory))
          meeting = std::max(meeting, overlapIfArgumentsDo(mine.memory, theirs.memory)
                                          ? Meeting::IfArgumentsOverlap
                                          : Meeting::Possible);
  });
  return meeting;
}

/// Puts a barrier at the builder's place, unless the `neighbour` there is one.
void separate(OpBuilder &builder, Location site, Operation *neighbour, Meeting meeting) {
  if (!isClusterBarrier(neighbour)) {
    neighbour = BarrierOp::create(builder, site, Scope::Cluster);
    neighbour->setAttr(kForOverlapAttr, builder.getUnitAttr());
  }
  if (meeting == Meeting::Possible)
    neighbour->removeAttr(kForOverlapAttr);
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
    if (Meeting meeting = isOneBlock ? Meeting::Never : meetingOf(op, kernel);
        meeting != Meeting::Never) {
      separate(builder, op.getLoc(), op->getPrevNode(), meeting);
      builder.setInsertionPointAfter(op);
      separate(builder, op.getLoc(), op->getNextNode(), meeting);
    }
    if (isOneBlock || (isa<CopyOp, FillOp>(*op) && writesWorkgroupMemory(op)))
      op->setAttr("scope", builder.getAttr<ScopeAttr>(Scope::Cta));
  }
}

} // namespace heddle::tile
