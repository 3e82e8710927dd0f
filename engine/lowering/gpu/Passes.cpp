#include "lowering/gpu/Passes.h"

#include "lowering/gpu/MapParallel.h"
#include "lowering/gpu/NamedPass.h"

#include "mlir/Conversion/SCFToGPU/SCFToGPUPass.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"

using namespace mlir;

namespace heddle {

void registerGpuPasses() {
  registerPass(createApplyEmbeddedTransform);
  registerPass(createMapParallel);
  registerPass(createSinkIntoLaunches);
  registerPass(createMarkDisjointArguments);
  for (auto create : {createMapForall, createCheckLaunches, createExpandGpuOps})
    registerPass([create] { return create(nullptr); });
}

void buildKernelMapping(OpPassManager &passes, const Target &target) {
  passes.addPass(createApplyEmbeddedTransform());
  passes.addPass(createMapParallel());
  passes.addPass(createConvertParallelLoopToGpuPass());
  passes.addPass(createMapForall(&target));
  passes.addPass(createCheckLaunches(&target));
}

void buildKernelOutlining(OpPassManager &passes) {
  passes.addPass(createSinkIntoLaunches());
  passes.addPass(createGpuKernelOutliningPass());
  passes.addPass(createMarkDisjointArguments());
}

void buildThreadExpansion(OpPassManager &passes, const Target &target) {
  passes.addPass(createExpandGpuOps(&target));
}

} // namespace heddle
