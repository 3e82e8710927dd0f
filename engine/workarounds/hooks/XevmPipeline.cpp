// gpu-lower-to-xevm-pipeline. Upstream's takes only outlined kernels, and spreads the work of each
// over its threads as if it were written in xegpu. So Heddle's back end first converts the others.
//
// Can go when upstream's pipeline takes a gpu.launch of thread-level code.
#include "backends/xe/Xe.h"
#include "dialects/Search.h"
#include "lowering/Passes.h"
#include "lowering/Pipeline.h"
#include "lowering/gpu/Expansions.h"
#include "workarounds/hooks/Steps.h"

#include "mlir/Dialect/GPU/Pipelines/Passes.h"

using namespace mlir;

namespace heddle {
namespace {

struct ConvertThreadLevelKernels : PassWrapper<ConvertThreadLevelKernels, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ConvertThreadLevelKernels)
  StringRef getArgument() const override { return "gpu-convert-for-xe"; }
  StringRef getDescription() const override { return "Convert kernels without xegpu ops to LLVM"; }

  ConvertThreadLevelKernels() = default;
  ConvertThreadLevelKernels(const ConvertThreadLevelKernels &other) : PassWrapper(other) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    insertLoweringDialects(registry);
  }

  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }

  LogicalResult convert(ModuleOp program) {
    const Target &target = findTarget("xe");
    if (failed(removeConstantSpace(program)))
      return failure();
    for (auto kernels : program.getOps<gpu::GPUModuleOp>()) {
      if (holdsDialect(kernels, "xegpu"))
        continue;
      if (failed(expandGpuOps(kernels, target)))
        return failure();
      try {
        convertToXevm(kernels, target, takesBarePointers);
      } catch (const Error &error) {
        return report(error, kernels.getLoc());
      }
    }
    return success();
  }

  Option<bool> takesBarePointers{*this, "bare-pointers",
                                 llvm::cl::desc("Kernels take memrefs as pointers")};
};

void build(OpPassManager &passes, const gpu::GPUToXeVMPipelineOptions &options) {
  buildKernelOutlining(passes);
  auto convert = std::make_unique<ConvertThreadLevelKernels>();
  convert->takesBarePointers = options.kernelBarePtrCallConv.getValue();
  passes.addPass(std::move(convert));
  gpu::buildLowerToXeVMPassPipeline(passes, options);
}

} // namespace

/// The linker sends upstream's registration here; see Hooks.cmake.
void registerXevmPipeline() asm("__wrap_"
                                "_ZN4mlir3gpu25registerGPUToXeVMPipelineEv");

void registerXevmPipeline() {
  PassRegistration<ConvertThreadLevelKernels>();
  PassPipelineRegistration<gpu::GPUToXeVMPipelineOptions>(
      "gpu-lower-to-xevm-pipeline",
      "Compile kernels for an Intel GPU, and lower host code to the LLVM dialect", build);
}

} // namespace heddle
