// A warp that read a slot with loads of its own fences the async proxy before it releases the slot,
// which takes some 200 cycles. If the block does that soon anyway, the release waits until then:
//
//     load slot; release; ...; fence; barrier      =>      load slot; ...; fence; barrier; release
#include "dialects/tile/Hopper.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Null if there is none before the team next waits for the producer, who may need the slot first.
Operation *nextFencedBarrier(ReleaseOp release) {
  for (Operation *op = release->getNextNode(); op && !op->getNumRegions() && !isa<AcquireOp>(op);
       op = op->getNextNode())
    if (isa<BarrierOp>(op) && isa<NVVM::FenceProxyOp>(op->getPrevNode()))
      return cast<BarrierOp>(op).getScope() >= Scope::Warp ? op : nullptr;
  return nullptr;
}

LogicalResult run(KernelState &state) {
  SmallVector<ReleaseOp> releases;
  state.kernel.walk([&](ReleaseOp release) { releases.push_back(release); });
  for (ReleaseOp release : llvm::reverse(releases))
    if (Operation *barrier = nextFencedBarrier(release);
        barrier && release.getThreads() == state.target.subgroupSize) {
      release->moveAfter(barrier);
      release->setAttr(kFencedAttr, UnitAttr::get(release.getContext()));
    }
  return success();
}

} // namespace

const NamedPass kShareFences("tile-share-fences",
                             "Release a slot after a proxy fence that is there anyway",
                             onEachKernel<run>);

} // namespace heddle::tile
