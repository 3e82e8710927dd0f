#include "lowering/Pipeline.h"

#include "dialects/Diagnostics.h"
#include "lowering/gpu/Passes.h"
#include "lowering/iree/CheckConfigs.h"
#include "lowering/iree/LowerIreeOps.h"
#include "lowering/matrix/CheckIntrinsics.h"
#include "lowering/tensor/Passes.h"
#include "lowering/tile/Passes.h"

#include "mlir/InitAllPasses.h"

using namespace mlir;

namespace heddle {

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    registerGpuPasses();
    registerTensorPasses();
    tile::registerTilePasses();
  });
}

void buildPipeline(OpPassManager &passes, const Target &target, Level level) {
  passes.addPass(iree::createCheckConfigsPass(target));
  passes.addPass(iree::createLowerIreeOpsPass(target));
  buildTensorLowering(passes, target);
  buildKernelMapping(passes, target);
  // First, so that no constant tile is shared with the host or becomes a kernel's argument.
  buildKernelOutlining(passes);
  tile::buildInference(passes, target);
  if (level == Level::Tiles)
    return;

  tile::buildScheduling(passes, target);
  tile::buildDispatch(passes, target);
  passes.addPass(createCheckIntrinsicsPass(target));
  buildThreadExpansion(passes, target);
}

Diagnostics lower(ModuleOp program, const Target &target, Level level) {
  DiagnosticCollector diagnostics(program.getContext(), Code::Unsupported);
  PassManager passes(program.getContext());
  buildPipeline(passes, target, level);
  diagnostics.require(passes.run(program));
  return diagnostics.take();
}

} // namespace heddle
