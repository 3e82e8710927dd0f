// A kernel has to be right when its arguments overlap, as they do when it works in place. Outside
// loops that costs a barrier at most. This loop, though, would need two in each iteration:
//
//     for j:  t = tile.load %x[j];  tile.store t to %y[j]
//
// and a loop that writes could not start its copies early. So such a kernel gets a specialised one
// whose written arguments are marked disjoint, and each launch takes that one if they are.
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Search.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {
namespace {

bool slowsLoop(Operation *loop) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  bool isStaged = counted && stagesOf(counted) > 1;
  SmallVector<std::pair<TileAccess, bool>> accesses;
  loop->walk([&](Operation *op) {
    for (const TileAccess &access : accessesOf(op))
      if (!access.isShared())
        accesses.emplace_back(access, isStaged || isa<TileOp>(op));
  });
  for (auto [first, isOrdered] : accesses)
    for (const TileAccess &second : llvm::make_first_range(accesses))
      if (isOrdered && (first.writes || second.writes) &&
          overlapIfArgumentsDo(first.memory, second.memory))
        return true;
  return false;
}

bool paysForOverlap(Operation *op) {
  return op->hasAttr(kForOverlapAttr) || (isa<LoopLikeOpInterface>(op) && slowsLoop(op));
}

LogicalResult run(KernelState &state) {
  gpu::GPUFuncOp kernel = state.kernel;
  if (kernel->hasAttr(kForOverlapAttr) || !holds(kernel, paysForOverlap))
    return success();
  auto home = kernel->getParentOfType<gpu::GPUModuleOp>();
  SetVector<Operation *> used = reachableFrom(kernel.getOperation(), home);
  // A variable in global memory cannot be in two modules.
  if (llvm::any_of(used, [](Operation *symbol) {
        auto global = dyn_cast<memref::GlobalOp>(symbol);
        return !isa<FunctionOpInterface>(symbol) &&
               !(global && (global.getConstant() || isWorkgroupMemory(global.getType())));
      }))
    return success();

  // In a module of its own, so that only the one that is launched is compiled.
  OpBuilder builder(home.getContext());
  auto module = cast<gpu::GPUModuleOp>(builder.cloneWithoutRegions(*home));
  module.setName((home.getName() + "_disjoint").str());
  builder.createBlock(&module.getBodyRegion());
  for (Operation *symbol : llvm::drop_begin(used))
    builder.clone(*symbol);
  auto fast = cast<gpu::GPUFuncOp>(builder.clone(*kernel));
  fast.setName((kernel.getName() + "_disjoint").str());
  assumeDisjointArguments(fast);
  fast.walk([](BarrierOp barrier) {
    if (barrier->hasAttr(kForOverlapAttr))
      barrier.erase();
  });
  StringAttr name = SymbolTable(home->getParentOp()).insert(module, std::next(home->getIterator()));
  kernel->setAttr(kSpecializedAttr, SymbolRefAttr::get(name, {FlatSymbolRefAttr::get(fast)}));
  kernel->setAttr(kForOverlapAttr, builder.getUnitAttr());
  return success();
}

} // namespace

const NamedPass
    kSpecializeDisjoint("tile-specialize-disjoint",
                        "Specialise each kernel that is faster if its arguments do not overlap",
                        onEachKernel<run>);

} // namespace heddle::tile
