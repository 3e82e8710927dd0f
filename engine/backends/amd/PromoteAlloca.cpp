#include "backends/amd/PromoteAlloca.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace heddle {

void postponeAllocaPromotion(PassInstrumentationCallbacks &callbacks) {
  callbacks.registerShouldRunOptionalPassCallback(
      [](StringRef pass, const Any &) { return pass != "AMDGPUPromoteAllocaToVectorPass"; });
}

void shieldAllocaLoads(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      SmallVector<const Value *> sources;
      if (load)
        getUnderlyingObjects(load->getPointerOperand(), sources, nullptr, /*MaxLookup=*/0);
      if (none_of(sources, IsaPred<AllocaInst>))
        continue;
      auto *shield = new FreezeInst(load, "", std::next(load->getIterator()));
      load->replaceUsesWithIf(shield, [&](Use &use) { return use.getUser() != shield; });
    }
}

} // namespace heddle
