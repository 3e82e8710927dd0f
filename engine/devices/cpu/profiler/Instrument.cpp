#include "devices/cpu/profiler/Instrument.h"

#include "devices/cpu/compile/Conventions.h"
#include "devices/cpu/compile/Scheduling.h"
#include "devices/cpu/profiler/Profiler.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace heddle::cpu {
namespace {

int64_t elementsOf(Type *type) {
  auto *vector = dyn_cast<FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

/// A math function counts as one, however it is computed.
int64_t floatOperationsOf(Instruction &instruction) {
  Type *type = instruction.getType();
  if (!type->isFPOrFPVectorTy() || !isa<BinaryOperator, CallInst, AtomicRMWInst>(instruction))
    return 0;
  auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (!intrinsic)
    return elementsOf(type);
  Intrinsic::ID id = intrinsic->getIntrinsicID();
  if (id == Intrinsic::fma || id == Intrinsic::fmuladd)
    return 2 * elementsOf(type);
  // For a reduction, this is its vector.
  return elementsOf(intrinsic->getArgOperand(intrinsic->arg_size() - 1)->getType());
}

void instrument(const MemoryOperation &access, Compilation &compilation) {
  IRBuilder<> builder(access.instruction);
  Value *exchange = builder.CreateConstGEP1_64(builder.getInt8Ty(), emitThread(builder),
                                               offsetof(Thread, exchange));
  builder.CreateStore(access.address->get(), exchange);
  builder.CreateStore(
      builder.getInt64(access.bytes()),
      builder.CreateConstGEP1_64(builder.getInt8Ty(), exchange, offsetof(LaneAccess, bytes)));
  emitMarker(builder, compilation.keep(countAccess(siteOf(*access.instruction), access.alignment)));
}

void instrument(BasicBlock &block, Compilation &compilation) {
  MapVector<SiteId, int64_t> operations;
  SmallVector<MemoryOperation> accesses;
  for (Instruction &instruction : block) {
    if (std::optional<MemoryOperation> access = MemoryOperation::of(instruction))
      accesses.push_back(*access);
    auto *branch = dyn_cast<BranchInst>(&instruction);
    if (instruction.getDebugLoc() && siteOf(instruction) && !isa<PHINode>(instruction) &&
        !(branch && branch->isUnconditional()))
      operations[siteOf(instruction)] += floatOperationsOf(instruction);
  }
  for (const MemoryOperation &access : accesses)
    instrument(access, compilation);
  if (operations.empty())
    return;
  std::vector<SiteWork> work;
  for (auto [site, count] : operations)
    work.push_back({site, count});
  IRBuilder<> builder(&*block.getFirstInsertionPt());
  emitMarker(builder, compilation.keep(countBlock(std::move(work))));
}

} // namespace

void addCounters(Module &module, Compilation &compilation) {
  for (Function &function : module)
    if (isUserFunction(function))
      for (BasicBlock &block : function)
        instrument(block, compilation);
}

} // namespace heddle::cpu
