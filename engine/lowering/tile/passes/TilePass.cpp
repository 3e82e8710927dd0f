#include "lowering/tile/passes/TilePass.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"

using namespace mlir;

namespace heddle::tile {

bool holdsTiles(Operation *root) {
  return holds(root, [](Operation *op) {
    return isa_and_nonnull<TileDialect>(op->getDialect()) ||
           llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
  });
}

SmallVector<gpu::GPUFuncOp> kernelsOf(ModuleOp program) {
  SmallVector<gpu::GPUFuncOp> kernels;
  program.walk([&](gpu::GPUFuncOp function) {
    if (function.isKernel())
      kernels.push_back(function);
  });
  return kernels;
}

LogicalResult withTiles(gpu::GPUFuncOp kernel, const Target &target,
                        function_ref<LogicalResult(KernelState &)> run) {
  if (!holdsTiles(kernel))
    return success();
  if (!kernel.getKnownBlockSize() || !kernel.getBody().hasOneBlock())
    return emitError(kernel.getLoc(), Code::Pass) << "run tile-prepare on this kernel first";
  KernelState state(kernel, target);
  return run(state);
}

LogicalResult requireLayouts(gpu::GPUFuncOp kernel) {
  auto check = [](Operation *op) -> WalkResult {
    for (Type type : op->getResultTypes())
      if (isa<TensorType>(type) && !layoutOf(type))
        return emitError(op->getLoc(), Code::Pass)
               << "this tile has no layout yet: run tile-infer-layouts first";
    return WalkResult::advance();
  };
  return failure(kernel.walk(check).wasInterrupted());
}

} // namespace heddle::tile
