#include "workarounds/SkipPasses.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace heddle {
namespace {

/// Only such a kernel takes tensor maps as grid constants.
bool isSpecialized(const Function &function) {
  return any_of(function.args(), [](const Argument &argument) {
    return argument.hasAttribute("nvvm.grid_constant");
  });
}

bool carriesAccumulator(const Loop &loop) {
  return any_of(loop.getHeader()->phis(),
                [](const PHINode &phi) { return phi.getType()->getPrimitiveSizeInBits() >= 1024; });
}

} // namespace

void skipNeedlessPasses(PassInstrumentationCallbacks &callbacks) {
  callbacks.registerShouldRunOptionalPassCallback(
      [runs = DenseMap<const Function *, int>()](StringRef pass, Any unit) mutable {
        // Of its eight runs, that keeps an early one, one after unrolling, and the last.
        if (const auto **function = any_cast<const Function *>(&unit);
            function && pass == "InstCombinePass")
          return !isSpecialized(**function) || ++runs[*function] % 3 == 2;
        // Rotating would make a second copy of the accumulators, for the case of no iterations.
        if (const auto **loop = any_cast<const Loop *>(&unit); loop && pass == "LoopRotatePass")
          return !isSpecialized(*(*loop)->getHeader()->getParent()) || !carriesAccumulator(**loop);
        return true;
      });
}

} // namespace heddle
