#include "backends/host/WatchStores.h"

#include "support/Unwritten.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace heddle {
namespace {

void watch(StoreInst &store, FunctionCallee stored) {
  Value *address = store.getPointerOperand();
  uint64_t bytes = store.getDataLayout().getTypeStoreSize(store.getValueOperand()->getType());
  if (!bytes || address->getType()->getPointerAddressSpace() ||
      isa<AllocaInst, GlobalVariable>(getUnderlyingObject(address)))
    return;
  IRBuilder<> b(store.getNextNode());
  // Where it is known which words it touches, the call is made only if one of them matters.
  if (store.getAlign() >= std::min(bytes, sizeof kUnwrittenWord)) {
    auto *type = FixedVectorType::get(b.getInt32Ty(), divideCeil(bytes, sizeof kUnwrittenWord));
    // Not llvm.ptrmask, whose result LLVM's alias analysis takes for the unmasked address.
    Value *first = b.CreateIntToPtr(
        b.CreateAnd(b.CreatePtrToInt(address, b.getInt64Ty()), -sizeof kUnwrittenWord),
        b.getPtrTy());
    Value *words = b.CreateFreeze(b.CreateAlignedLoad(type, first, Align(1), /*isVolatile=*/true));
    Value *matters =
        b.CreateOrReduce(b.CreateICmpEQ(words, ConstantInt::get(type, kUnwrittenWord)));
    b.SetInsertPoint(SplitBlockAndInsertIfThen(matters, b.GetInsertPoint(), /*Unreachable=*/false));
  }
  auto *copied = dyn_cast<LoadInst>(store.getValueOperand());
  b.CreateCall(stored, {address, b.getInt64(bytes),
                        copied && copied->getPointerOperandType() == address->getType()
                            ? copied->getPointerOperand()
                            : Constant::getNullValue(address->getType())});
}

} // namespace

void watchStores(Module &module) {
  IRBuilder<> b(module.getContext());
  FunctionCallee stored = module.getOrInsertFunction(kStoredSymbol, b.getVoidTy(), b.getPtrTy(),
                                                     b.getInt64Ty(), b.getPtrTy());
  for (Function &function : module)
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(function))))
      if (auto *store = dyn_cast<StoreInst>(instruction))
        watch(*store, stored);
}

} // namespace heddle
