#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"
#include "lowering/gpu/KernelFacts.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle {
namespace {

bool existsOnlyInKernels(Type type) {
  auto memref = dyn_cast<BaseMemRefType>(type);
  return isa<TensorType>(type) || (memref && isWorkgroupMemory(memref));
}

bool belongsInKernel(Operation *op) {
  return op->hasTrait<OpTrait::ConstantLike>() ||
         (isPure(op) && op->getNumRegions() == 0 &&
          llvm::any_of(op->getResultTypes(), existsOnlyInKernels));
}

/// Upstream's outlining would take these for the number of clusters.
void nameClusterSizes(gpu::LaunchOp launch) {
  std::optional<gpu::KernelDim3> sizes = launch.getClusterSize();
  if (!sizes)
    return;
  OpBuilder builder = OpBuilder::atBlockBegin(&launch.getBody().front());
  for (auto [axis, size] : llvm::enumerate(std::array{sizes->x, sizes->y, sizes->z}))
    if (!size.use_empty())
      size.replaceAllUsesWith(
          gpu::ClusterDimBlocksOp::create(builder, launch.getLoc(), gpu::Dimension(axis)));
}

/// Two arguments for one view would overlap at every launch.
void mergeEqualViews(gpu::LaunchOp launch) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getBody(), captured);
  for (Value view : captured)
    if (isa<MemRefType>(view.getType()))
      if (Value first = *llvm::find_if(captured, [&](Value any) { return isSameView(any, view); });
          first != view)
        replaceAllUsesInRegionWith(view, first, launch.getBody());
}

LogicalResult sinkInto(gpu::LaunchOp launch) {
  nameClusterSizes(launch);
  mergeEqualViews(launch);
  SetVector<Value> before;
  getUsedValuesDefinedAbove(launch.getBody(), before);
  if (failed(sinkOperationsIntoLaunchOp(launch, belongsInKernel)))
    return failure();
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getBody(), captured);
  for (Value value : captured)
    if (existsOnlyInKernels(value.getType())) {
      InFlightDiagnostic error = emitError(launch.getLoc(), Code::Unsupported);
      error << "a kernel cannot take a " << value.getType()
            << " from host code; pass a memref in global memory";
      error.attachNote(value.getLoc()) << "the value is defined here";
      return error;
    }
  SetVector<Operation *> sunk;
  for (Value value : before)
    if (!captured.contains(value))
      sunk.insert(value.getDefiningOp());
  for (Operation *original : sunk)
    if (original->use_empty())
      original->erase();
  return success();
}

LogicalResult run(ModuleOp program) {
  return failure(program.walk([](gpu::LaunchOp launch) { return WalkResult(sinkInto(launch)); })
                     .wasInterrupted());
}

} // namespace

const NamedPass kSinkIntoLaunches(
    "gpu-sink-into-launches",
    "Copy constants and register tiles into the launches that use them, ahead of outlining", run);

} // namespace heddle
