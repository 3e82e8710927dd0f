// Outlining turns views and allocations into arguments, of which nothing is known. This keeps what
// host code knew of them.
#include "lowering/Passes.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {
namespace {

LogicalResult run(ModuleOp program) {
  SymbolTableCollection symbols;
  program.walk([&](gpu::LaunchFuncOp launch) {
    auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(launch, launch.getKernel());
    // A kernel that was written apart from its launch can be launched from elsewhere too.
    if (!kernel || kernel.getLoc() != launch.getLoc() || isa<UnknownLoc>(kernel.getLoc()))
      return;
    for (auto [position, memory] : llvm::enumerate(launch.getKernelOperands())) {
      auto overlaps = [&](Value other) { return mayOverlap(memory, other); };
      if (overlaps(memory) && llvm::count_if(launch.getKernelOperands(), overlaps) == 1)
        kernel.setArgAttr(position, kDisjointAttr, UnitAttr::get(kernel.getContext()));
    }
  });
  return success();
}

} // namespace

const NamedPass kMarkDisjointArguments(
    "gpu-mark-disjoint-arguments",
    "Mark each argument of an outlined kernel that is known to overlap no other", run);

} // namespace heddle
