#include "devices/cpu/compile/Conventions.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace heddle::cpu {

Value *emitThread(IRBuilder<> &builder) {
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      kThreadFunctionName, builder.getPtrTy(registerSpace)));
}

Constant *addressConstant(LLVMContext &context, const void *address) {
  return ConstantExpr::getIntToPtr(
      ConstantInt::get(Type::getInt64Ty(context), reinterpret_cast<uintptr_t>(address)),
      PointerType::getUnqual(context));
}

const void *runtimeCallee(const CallBase &call) {
  auto *cast = dyn_cast<ConstantExpr>(call.getCalledOperand());
  auto *address = cast ? dyn_cast<ConstantInt>(cast->getOperand(0)) : nullptr;
  return address ? reinterpret_cast<const void *>(address->getZExtValue()) : nullptr;
}

CallInst *callRuntimeAt(IRBuilder<> &builder, const void *function, Type *result,
                        ArrayRef<Value *> arguments) {
  SmallVector<Value *> values{emitThread(builder)};
  values.append(arguments.begin(), arguments.end());
  auto types = map_to_vector(values, [](Value *value) { return value->getType(); });
  return builder.CreateCall(FunctionType::get(result ? result : builder.getVoidTy(), types, false),
                            addressConstant(builder.getContext(), function), values);
}

std::optional<MemoryOperation> MemoryOperation::of(Instruction &instruction) {
  auto describe = [&](auto *access, Type *type, Value *value) -> std::optional<MemoryOperation> {
    MemoryOperation operation{access, &access->getOperandUse(access->getPointerOperandIndex()),
                              type, value, access->getAlign().value()};
    if (operation.space() == registerSpace || operation.space() == exchangeSpace)
      return std::nullopt;
    return operation;
  };
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return describe(load, load->getType(), nullptr);
  if (auto *store = dyn_cast<StoreInst>(&instruction))
    return describe(store, store->getValueOperand()->getType(), store->getValueOperand());
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return describe(update, update->getType(), update->getValOperand());
  if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return describe(swap, swap->getNewValOperand()->getType(), swap->getNewValOperand());
  return std::nullopt;
}

/// By NVPTX's, AMDGPU's and SPIR-V's names. An AMD scope for one address space counts for all.
static MemoryScope scopeNamed(StringRef name) {
  name.consume_back("-one-as");
  return StringSwitch<MemoryScope>(name)
      .Cases({"singlethread", "wavefront", "subgroup"}, MemoryScope::Subgroup)
      .Cases({"block", "workgroup"}, MemoryScope::Block)
      .Case("cluster", MemoryScope::Cluster)
      .Default(MemoryScope::Device);
}

MemoryOrder orderOf(const Instruction &instruction, const Target &target) {
  // Vulkan's atomics are all relaxed. So are NVIDIA's updates, beside which fenceAtomicUpdates()
  // has put the fences that they ask for.
  if (!instruction.isAtomic() || (target.isNvidia() && isa<AtomicRMWInst>(instruction)) ||
      target.kind == TargetKind::Vulkan)
    return {};
  AtomicOrdering ordering =
      TypeSwitch<const Instruction *, AtomicOrdering>(&instruction)
          .Case<LoadInst, StoreInst, AtomicRMWInst, FenceInst>(
              [](const auto *op) { return op->getOrdering(); })
          .Case([](const AtomicCmpXchgInst *swap) { return swap->getMergedOrdering(); });
  return {
      isAcquireOrStronger(ordering), isReleaseOrStronger(ordering),
      scopeNamed(*instruction.getContext().getSyncScopeName(*getAtomicSyncScopeID(&instruction)))};
}

} // namespace heddle::cpu
