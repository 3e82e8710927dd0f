// Outlining turns views and allocations into arguments, of which nothing is known. This keeps what
// host code knew of them.
#include "lowering/gpu/NamedPass.h"
#include "values/Aliasing.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {
namespace {

struct MarkDisjointArguments : NamedPass<MarkDisjointArguments> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MarkDisjointArguments)
  static constexpr StringLiteral argument = "gpu-mark-disjoint-arguments";
  static constexpr StringLiteral summary =
      "Mark each argument of an outlined kernel that is known to overlap no other";

  static LogicalResult run(ModuleOp program) {
    SymbolTableCollection symbols;
    program.walk([&](gpu::LaunchFuncOp launch) {
      auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(launch, launch.getKernel());
      // A kernel that was written apart from its launch can be launched from elsewhere too.
      if (!kernel || kernel.getLoc() != launch.getLoc() || isa<UnknownLoc>(kernel.getLoc()))
        return;
      for (auto [position, memory] : llvm::enumerate(launch.getKernelOperands())) {
        auto overlaps = [&](Value other) { return mayOverlap(memory, other); };
        if (overlaps(memory) && llvm::count_if(launch.getKernelOperands(), overlaps) == 1)
          kernel.setArgAttr(position, disjointAttr, UnitAttr::get(kernel.getContext()));
      }
    });
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createMarkDisjointArguments() {
  return std::make_unique<MarkDisjointArguments>();
}

} // namespace heddle
