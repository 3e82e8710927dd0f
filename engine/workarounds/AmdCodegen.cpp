#include "workarounds/AmdCodegen.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"

using namespace llvm;

namespace heddle {
namespace {

void scalarizeUnitVectors(Function &function) {
  auto extendsOne = [](const Instruction &instruction) {
    auto *type = dyn_cast<FixedVectorType>(instruction.getType());
    return type && type->getNumElements() == 1 && isa<ZExtInst, SExtInst>(instruction);
  };
  if (none_of(instructions(function), extendsOne))
    return;
  PassBuilder builder;
  FunctionAnalysisManager analyses;
  builder.registerFunctionAnalyses(analyses);
  ScalarizerPass({.ScalarizeMinBits = 32}).run(function, analyses);
}

/// Puts a freeze between each load from an alloca and its users.
void shieldAllocaLoads(Function &function) {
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

/// Hides their constants.
void shieldNarrowAtomics(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *update = dyn_cast<AtomicRMWInst>(&instruction);
        update && update->getType()->getPrimitiveSizeInBits() < 32 &&
        isa<ConstantInt>(update->getValOperand()))
      update->setOperand(1, new FreezeInst(update->getValOperand(), "", update->getIterator()));
}

} // namespace

void postponeAllocaPromotion(PassInstrumentationCallbacks &callbacks) {
  callbacks.registerShouldRunOptionalPassCallback(
      [](StringRef pass, const Any &) { return pass != "AMDGPUPromoteAllocaToVectorPass"; });
}

void shieldFromAmdCodegen(Module &module) {
  for (Function &function : module) {
    scalarizeUnitVectors(function);
    shieldAllocaLoads(function);
    shieldNarrowAtomics(function);
  }
}

} // namespace heddle
