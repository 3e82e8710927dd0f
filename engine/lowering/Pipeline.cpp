#include "lowering/Pipeline.h"

#include "dialects/Diagnostics.h"

#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/InitAllPasses.h"

using namespace mlir;

namespace heddle {

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] { registerAllPasses(); });
}

void buildPipeline(OpPassManager &passes, const Target &target, Level level) {
  passes.addPass(createGpuLaunchSinkIndexComputationsPass());
  passes.addPass(createGpuKernelOutliningPass());
}

Diagnostics lower(ModuleOp program, const Target &target, Level level) {
  DiagnosticCollector diagnostics(program.getContext(), Code::Unsupported);
  PassManager passes(program.getContext());
  buildPipeline(passes, target, level);
  diagnostics.require(passes.run(program));
  return diagnostics.take();
}

} // namespace heddle
