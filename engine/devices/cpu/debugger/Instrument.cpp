#include "devices/cpu/debugger/Instrument.h"

#include "devices/cpu/compile/Conventions.h"
#include "devices/cpu/debugger/Recorder.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace heddle::cpu {
namespace {

/// Lowering makes private buffers of its own. The program's are those whose address is recorded.
bool isScratch(const Value *address) {
  const auto *buffer = dyn_cast<AllocaInst>(getUnderlyingObject(address));
  auto isRecorded = [](auto &self, const Value *pointer) -> bool {
    return any_of(pointer->users(), [&](const User *user) {
      return isa<PtrToIntInst>(user) ||
             (isa<GetElementPtrInst, AddrSpaceCastInst>(user) && self(self, user));
    });
  };
  return buffer && !isRecorded(isRecorded, buffer);
}

void watch(Instruction *store, Value *address, Value *bytes) {
  IRBuilder<> builder(store);
  auto field = [&](Type *type, Value *base, size_t offset) {
    LoadInst *load =
        builder.CreateLoad(type, builder.CreateConstGEP1_64(builder.getInt8Ty(), base, offset));
    load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(store->getContext(), {}));
    return load;
  };
  Value *block = field(builder.getPtrTy(registerSpace), emitThread(builder),
                       offsetof(ThreadRegisters, blockRegisters));
  Value *hooks = field(builder.getInt32Ty(), block, offsetof(BlockRegisters, hooks));
  Value *isWatched = builder.CreateIsNotNull(builder.CreateAnd(hooks, kWatchesStores));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(isWatched, store, /*Unreachable=*/false));
  builder.SetCurrentDebugLocation(store->getDebugLoc());
  callRuntime(builder, Recorder::willStore, nullptr,
              {address, builder.CreateZExt(bytes, builder.getInt64Ty())});
}

} // namespace

void watchStores(Module &module) {
  SmallVector<std::tuple<Instruction *, Value *, Value *>> stores;
  IRBuilder<> types(module.getContext());
  for (Function &function : make_filter_range(module, isUserFunction))
    for (BasicBlock &block : function)
      for (Instruction &instruction : block) {
        if (auto *fill = dyn_cast<MemIntrinsic>(&instruction))
          stores.emplace_back(fill, fill->getRawDest(), fill->getLength());
        else if (auto access = MemoryOperation::of(instruction);
                 access && !isa<LoadInst>(instruction))
          stores.emplace_back(&instruction, access->address->get(),
                              types.getInt64(access->bytes()));
      }
  for (auto [store, address, bytes] : stores)
    if (!isScratch(address))
      watch(store, address, bytes);
}

} // namespace heddle::cpu
