#include "lowering/gpu/NamedPass.h"

#include "mlir/Dialect/GPU/Transforms/Passes.h"

using namespace mlir;

namespace heddle {
namespace {

struct ExpandGpuOps : TargetedPass<ExpandGpuOps> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandGpuOps)
  static constexpr StringLiteral argument = "gpu-expand-ops";
  static constexpr StringLiteral summary = "Rewrite gpu ops into the few that every back end has";

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<cf::ControlFlowDialect, memref::MemRefDialect>();
  }

  LogicalResult runFor(ModuleOp program, const Target &target) {
    RewritePatternSet patterns(&getContext());
    populateGpuRewritePatterns(patterns);
    FrozenRewritePatternSet frozen(std::move(patterns));
    for (auto kernels : program.getOps<gpu::GPUModuleOp>())
      (void)applyPatternsGreedily(kernels, frozen);
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createExpandGpuOps(const Target *target) {
  return ExpandGpuOps::create(target);
}

} // namespace heddle
