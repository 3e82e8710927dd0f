#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace heddle {
namespace {

/// A size that is known only at run time is checked then, and counts as `unknown` here.
Extent3 constantSizes(gpu::KernelDim3 sizes, const Extent3 &unknown = {1, 1, 1}) {
  return {getConstantIntValue(sizes.x).value_or(unknown[0]),
          getConstantIntValue(sizes.y).value_or(unknown[1]),
          getConstantIntValue(sizes.z).value_or(unknown[2])};
}

template <typename Launch>
LogicalResult check(Launch launch, Operation *kernel, const Target &target) {
  LaunchShape shape;
  shape.block = constantSizes(launch.getBlockSizeOperandValues());
  if (launch.hasClusterSize())
    shape.cluster = constantSizes(
        {launch.getClusterSizeX(), launch.getClusterSizeY(), launch.getClusterSizeZ()});
  shape.grid = constantSizes(launch.getGridSizeOperandValues(), shape.cluster);
  if (Value dynamic = launch.getDynamicSharedMemorySize())
    shape.sharedBytes = getConstantIntValue(dynamic).value_or(0);
  if (kernel)
    shape.sharedBytes += staticSharedBytes(kernel);
  if (std::optional<LimitViolation> violation = checkLaunch(target, shape))
    return emitError(launch.getLoc(), violation->code) << violation->message;
  return success();
}

LogicalResult run(ModuleOp program, const Target &target) {
  bool allFit = true;
  program.walk([&](gpu::LaunchOp launch) { allFit &= succeeded(check(launch, launch, target)); });
  program.walk([&](gpu::LaunchFuncOp launch) {
    Operation *kernel = SymbolTable::lookupNearestSymbolFrom(launch, launch.getKernel());
    allFit &= succeeded(check(launch, kernel, target));
  });
  return success(allFit);
}

} // namespace

const NamedPass kCheckLaunches("gpu-check-launches",
                               "Check constant launch sizes against a target's limits", run,
                               NamedPass::kOnlyChecks);

} // namespace heddle
