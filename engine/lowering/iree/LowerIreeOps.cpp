#include "lowering/iree/LowerIreeOps.h"

#include "dialects/Search.h"
#include "dialects/iree/attributes/Mappings.h"
#include "lowering/Passes.h"
#include "lowering/iree/ops/Lowerings.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace heddle::iree {
namespace {

/// Outside a kernel there is nobody to wait for.
void waitForWorkgroup(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (isDeviceCode(op))
    gpu::BarrierOp::create(rewriter, op->getLoc());
}

/// A loop on tensors stays as it is, and runs on the host.
template <typename Mapping, typename UpstreamMapping>
void respellMapping(scf::ForallOp loop) {
  ArrayAttr mapping = loop.getMappingAttr();
  if (!mapping || loop.getNumResults() || !llvm::all_of(mapping, llvm::IsaPred<Mapping>))
    return;
  SmallVector<Attribute> processors;
  for (auto processor : mapping.getAsRange<Mapping>()) {
    // As linear dimensions, since z may be in several parts.
    auto id =
        gpu::symbolizeMappingId(int64_t(gpu::MappingId::LinearDim0) + processor.getMappingId());
    if (!id)
      return;
    processors.push_back(UpstreamMapping::get(loop.getContext(), *id));
  }
  loop.setMappingAttr(ArrayAttr::get(loop.getContext(), processors));
}

/// Elsewhere one thread runs all the iterations of a loop over lanes.
bool hasLanes(scf::ForallOp loop) {
  for (auto outer = loop; outer; outer = outer->getParentOfType<scf::ForallOp>())
    if (ArrayAttr mapping = outer.getMappingAttr();
        mapping && llvm::any_of(mapping, llvm::IsaPred<gpu::GPUWarpMappingAttr>))
      return true;
  return isDeviceCode(loop);
}

LogicalResult lower(Operation *op, const Target &target) {
  IRRewriter rewriter(op);
  if (auto tiled = dyn_cast<InnerTiledOp>(op))
    return lowerInnerTiled(tiled);
  if (auto gather = dyn_cast<CoalescedGatherDmaOp>(op))
    return lowerGatherDma(gather, target);
  if (auto region = dyn_cast<BarrierRegionOp>(op)) {
    Operation *yield = region.getBody()->getTerminator();
    waitForWorkgroup(rewriter, op);
    rewriter.inlineBlockBefore(region.getBody(), op, region.getInputs());
    waitForWorkgroup(rewriter, op);
    rewriter.replaceOp(op, yield->getOperands());
    rewriter.eraseOp(yield);
  } else if (isa<ValueBarrierOp, BufferResourceCastOp, WorkloadOrdinalOp, AssumeIntOp,
                 OptimizationBarrierOp>(op)) {
    if (isa<ValueBarrierOp>(op))
      waitForWorkgroup(rewriter, op);
    rewriter.replaceOp(op, op->getOperands().take_front(op->getNumResults()));
  } else if (auto loop = dyn_cast<scf::ForallOp>(op)) {
    respellMapping<WorkgroupMappingAttr, gpu::GPUBlockMappingAttr>(loop);
    if (hasLanes(loop))
      respellMapping<LaneIdAttr, gpu::GPULaneMappingAttr>(loop);
  } else if (isa<WorkgroupIdOp, WorkgroupCountOp>(op)) {
    return cannotRun(op) << "or any dispatch that IREE has already split into workgroups";
  }
  return success();
}

LogicalResult run(ModuleOp program, const Target &target) {
  program.walk([&](ExecutableOp executable) { unwrapExecutable(executable, target); });
  bool allFine = true;
  program.walk([&](func::FuncOp function) { allFine &= succeeded(bindArguments(function)); });
  program.walk([&](Operation *op) { allFine &= succeeded(lower(op, target)); });
  return success(allFine);
}

} // namespace

const NamedPass kLowerIreeOps("lower-iree-ops",
                              "Turn IREE's dispatches into functions, and its ops into upstream's",
                              run);

} // namespace heddle::iree
