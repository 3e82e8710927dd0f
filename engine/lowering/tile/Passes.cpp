#include "lowering/tile/Passes.h"

#include "lowering/tile/passes/TilePass.h"

using namespace mlir;

namespace heddle::tile {

void buildInference(OpPassManager &passes, const Target &target) {
  passes.addPass(createPreparePass(target));
  passes.addPass(createSplitOverlappingCopiesPass(target));
  passes.addPass(createInferLayoutsPass(target));
}

void buildSpecialization(OpPassManager &passes, const Target &target) {
  // Before pipelining, which takes as many stages as the scratch leaves room for.
  passes.addPass(createReserveScratchPass(target));
  if (target.features.tma && target.features.wgmma)
    passes.addPass(createSpecializeWarpsPass(target));
  // Last, so that its kernel comes between the general one and the one that uses TMA.
  passes.addPass(createSpecializeDisjointPass(target));
}

void buildScheduling(OpPassManager &passes, const Target &target) {
  passes.addPass(createPipelineLoopsPass(target));
  // Before barriers, since buffers that share memory need one between them.
  passes.addPass(createPackBuffersPass(target));
  passes.addPass(createInsertBarriersPass(target));
}

void buildDispatch(OpPassManager &passes, const Target &target) {
  passes.addPass(createDispatchPass(target));
}

void registerTilePasses() {
  for (auto create : {createPreparePass, createSplitOverlappingCopiesPass, createInferLayoutsPass,
                      createReserveScratchPass, createSpecializeWarpsPass,
                      createSpecializeDisjointPass, createPipelineLoopsPass, createPackBuffersPass,
                      createInsertBarriersPass, createDispatchPass})
    registerPass([create] { return create(findTarget("sm_90a")); });
}

} // namespace heddle::tile
