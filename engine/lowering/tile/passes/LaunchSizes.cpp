#include "lowering/tile/passes/LaunchSizes.h"

#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/DispatchContext.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Missing {
  explicit Missing(gpu::GPUFuncOp kernel) {
    walkWithCallees(kernel, [&](Operation *op) {
      auto tileOp = dyn_cast<TileOp>(op);
      block |= op->getNumRegions() == 0 && holdsTiles(op);
      cluster |= tileOp && tileOp.getScope() == Scope::Cluster;
    });
    block = (block || holdsTiles(kernel)) && !kernel.getKnownBlockSize();
    cluster &= !kernel.getKnownClusterSize();
  }

  bool block = false, cluster = false;
};

SmallVector<int32_t> narrow(const Extent3 &sizes) {
  return llvm::map_to_vector(
      sizes, [](int64_t size) { return int32_t(std::clamp<int64_t>(size, 0, INT32_MAX)); });
}

} // namespace

bool needsLaunchSizes(gpu::GPUFuncOp kernel) {
  Missing missing(kernel);
  return kernel.isKernel() && (missing.block || missing.cluster);
}

void giveLaunchSizes(gpu::GPUFuncOp kernel, const Extent3 &block, const Extent3 &cluster) {
  Missing missing(kernel);
  if (missing.block)
    kernel.setKnownBlockSize(narrow(block));
  if (missing.cluster)
    kernel.setKnownClusterSize(narrow(cluster));
}

void copyForLaunchSizes(gpu::GPUFuncOp kernel) {
  Missing missing(kernel);
  std::map<std::vector<std::optional<int64_t>>, gpu::GPUFuncOp> copies;
  for (gpu::LaunchFuncOp launch : launchesOf(kernel)) {
    std::vector<std::optional<int64_t>> sizes;
    auto add = [&](gpu::KernelDim3 team) {
      for (Value size : {team.x, team.y, team.z})
        sizes.push_back(getConstantIntValue(size));
    };
    if (missing.block)
      add(launch.getBlockSizeOperandValues());
    if (missing.cluster && launch.hasClusterSize())
      add(launch.getClusterSizeOperandValues());
    gpu::GPUFuncOp &copy = copies[sizes];
    if (!copy && copies.size() == 1)
      copy = kernel;
    else if (!copy)
      SymbolTable(kernel->getParentOp()).insert(copy = kernel.clone());
    launch.setKernelAttr(
        SymbolRefAttr::get(launch.getKernelModuleName(), {FlatSymbolRefAttr::get(copy)}));
  }
}

} // namespace heddle::tile
