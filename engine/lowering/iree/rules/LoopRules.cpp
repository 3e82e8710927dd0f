// The rules for scf.forall loops that are mapped to workgroups, subgroups, threads or lanes.
#include "dialects/iree/attributes/Mappings.h"
#include "lowering/iree/rules/Rules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::iree {
namespace {

template <typename... Mappings>
bool mapsTo(Operation *op) {
  auto loop = dyn_cast<scf::ForallOp>(op);
  return loop && loop.getMappingAttr() &&
         llvm::any_of(loop.getMappingAttr(), llvm::IsaPred<Mappings...>);
}

template <typename... Mappings>
bool isInLoopOver(Operation *op) {
  while ((op = op->getParentOp()))
    if (mapsTo<Mappings...>(op))
      return true;
  return false;
}

bool isTileAndFuse(const std::optional<Translation> &translation) {
  return translation && translation->pipeline == "LLVMGPUTileAndFuse";
}

void checkMapping(Review &review, scf::ForallOp loop) {
  ArrayAttr mapping = loop.getMappingAttr();
  if (!mapping)
    return;
  Entry entry = Entry{loop} / "mapping";
  if (mapsTo<WorkgroupMappingAttr>(loop)) {
    for (int64_t id = 0; id < std::ssize(mapping); ++id) {
      if (!llvm::is_contained(mapping, WorkgroupMappingAttr::get(loop.getContext(), id))) {
        review.error(entry, mapping.size(), " loops have to map to the first ", mapping.size(),
                     " of x, y, z, z:1 and so on, but none maps to ",
                     WorkgroupMappingAttr::spell(id));
        return;
      }
    }
  }
  std::optional<Translation> translation = translationOf(loop);
  if (translation && translation->subgroupSize &&
      translation->threads() % translation->subgroupSize && mapsTo<gpu::GPUWarpMappingAttr>(loop))
    review.error(entry, "a loop over subgroups needs whole ones, but ", translation->threads(),
                 " threads are no multiple of ", translation->subgroupSize);
  if (isTileAndFuse(translation) && mapsTo<LaneIdAttr>(loop) &&
      !isInLoopOver<gpu::GPUWarpMappingAttr>(loop))
    review.error(entry, "a loop over lanes needs a loop over subgroups around it");
}

/// Memory of no stated space may yet become private, and whole copies are dealt out later.
bool storesToSharedData(Operation *op) {
  if (!isa<memref::StoreOp, vector::StoreOp, vector::TransferWriteOp>(op))
    return false;
  auto type = dyn_cast<MemRefType>(op->getOperand(1).getType());
  Attribute space = type ? type.getMemorySpace() : nullptr;
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  return space && !(named && named.getValue() == gpu::AddressSpace::Private);
}

void checkStores(Review &review, func::FuncOp function) {
  std::optional<Translation> translation = translationOf(function);
  if (!isTileAndFuse(translation) || translation->threads() < 2)
    return;
  bool hasLoops = false, usesIds = false;
  Operation *stray = nullptr;
  function.walk([&](Operation *op) {
    hasLoops |= mapsTo<gpu::GPUThreadMappingAttr, gpu::GPUWarpMappingAttr, LaneIdAttr>(op);
    usesIds |= isa<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::SubgroupIdOp>(op);
    if (!stray && storesToSharedData(op) &&
        !isInLoopOver<gpu::GPUThreadMappingAttr, LaneIdAttr>(op))
      stray = op;
  });
  // Once loops have become ids, any store may be one thread's own.
  if (stray && hasLoops && !usesIds)
    review.error({stray}, "all ", translation->threads(),
                 " threads would make this store; it has to be in a loop over threads or lanes");
}

} // namespace

void checkMappedLoops(Review &review) {
  if (auto loop = dyn_cast<scf::ForallOp>(review.op))
    checkMapping(review, loop);
  if (auto function = dyn_cast<func::FuncOp>(review.op))
    checkStores(review, function);
}

} // namespace heddle::iree
