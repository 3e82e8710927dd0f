#include "devices/cpu/loops/IndependentThreads.h"

#include "backends/llvm/Lowering.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

bool mayBeReusedByThreads(const llvm::Value *address) {
  llvm::SmallVector<const llvm::Value *> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
  return llvm::any_of(objects, [](const llvm::Value *object) {
    if (const auto *allocation = dyn_cast<llvm::AllocaInst>(object))
      return allocation->getAddressSpace() != kPerThreadSpace;
    return !isa<llvm::LoadInst, llvm::Constant>(object);
  });
}

/// The vectoriser merges two strided accesses even across a third. In a loop that is declared
/// parallel it does not ask whether that third one is the same thread's, to the same place.
bool mayBeReordered(const llvm::Loop &loop) {
  struct Seen {
    bool load = false, store = false, storeAfterLoad = false, accessAfterStore = false;
  };
  std::map<bool, Seen> byMemory;
  for (const llvm::BasicBlock &block : *loop.getHeader()->getParent())
    for (const llvm::Instruction &access : block) {
      if (!loop.contains(&block) || !llvm::getLoadStorePointerOperand(&access) ||
          llvm::getLoadStoreAddressSpace(&access) == kPerThreadSpace)
        continue;
      Seen &seen = byMemory[llvm::getLoadStoreAddressSpace(&access) == AddressSpaces().workgroup];
      bool stores = isa<llvm::StoreInst>(access);
      if (stores ? seen.accessAfterStore : seen.storeAfterLoad)
        return true;
      seen = {seen.load || !stores, seen.store || stores,
              seen.storeAfterLoad || (seen.load && stores), seen.store};
    }
  return false;
}

} // namespace

void declareThreadsIndependent(llvm::Module &module) {
  llvm::Function *marker = module.getFunction(kThreadLoopMarker);
  if (!marker || marker->use_empty())
    return;
  llvm::LLVMContext &context = module.getContext();
  llvm::DominatorTree dominators(*cast<llvm::Instruction>(marker->user_back())->getFunction());
  llvm::LoopInfo loops(dominators);
  for (llvm::User *user : llvm::make_early_inc_range(marker->users())) {
    auto *call = cast<llvm::Instruction>(user);
    llvm::Loop *loop = loops.getLoopFor(call->getParent());
    call->eraseFromParent();
    if (!loop || !loop->isInnermost() || mayBeReordered(*loop))
      continue;
    llvm::MDNode *group = llvm::MDNode::getDistinct(context, {});
    for (llvm::BasicBlock *block : loop->blocks())
      for (llvm::Instruction &instruction : *block)
        if (const llvm::Value *address = llvm::getLoadStorePointerOperand(&instruction);
            address && !mayBeReusedByThreads(address))
          instruction.setMetadata(llvm::LLVMContext::MD_access_group, group);
    auto name = [&](StringRef text) { return llvm::MDString::get(context, text); };
    // A short loop would be unrolled away before the vectoriser got to see it.
    loop->setLoopID(llvm::makePostTransformationMetadata(
        context, nullptr, {},
        {llvm::MDNode::get(context, {name("llvm.loop.parallel_accesses"), group}),
         llvm::MDNode::get(context, {name("llvm.loop.unroll.disable")})}));
  }
}

} // namespace heddle::cpu
