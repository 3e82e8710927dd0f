// What the steps that work on LLVM IR know about the code that the Emitter wrote.
#pragma once

#include "devices/cpu/runtime/Program.h"
#include "hardware/Target.h"

#include "llvm/IR/IRBuilder.h"

namespace heddle::cpu {

/// To the host all address spaces are one, so they only say what a pointer is for.
enum Space : uint16_t {
  sharedSpace = 3,
  tensorSpace = 6,
  clusterSharedSpace = 7,
  /// ThreadRegisters and BlockRegisters.
  registerSpace = 100,
  exchangeSpace = 101,
};

inline bool isSharedSpace(unsigned space) {
  return space == sharedSpace || space == clusterSharedSpace;
}

/// Returns the running Thread. Within the entry function it becomes the first argument.
constexpr llvm::StringLiteral kThreadFunctionName = "heddle.thread";
constexpr llvm::StringLiteral kEntryFunctionName = "heddle.entry";

/// The line number of each instruction is its site, plus one. Math library code has none.
inline SiteId siteOf(const llvm::Instruction &instruction) {
  const llvm::DebugLoc &location = instruction.getDebugLoc();
  return location && location.getLine() ? location.getLine() - 1 : 0;
}
inline bool isUserFunction(const llvm::Function &function) {
  return !function.isDeclaration() && function.getSubprogram();
}

llvm::Value *emitThread(llvm::IRBuilder<> &builder);
llvm::Constant *addressConstant(llvm::LLVMContext &context, const void *address);
/// The C++ function that `call` calls, or null.
const void *runtimeCallee(const llvm::CallBase &call);

llvm::CallInst *callRuntimeAt(llvm::IRBuilder<> &builder, const void *function, llvm::Type *result,
                              llvm::ArrayRef<llvm::Value *> arguments);
/// Calls `function` with the running Thread and `arguments`. A null `result` is void.
template <typename Result, typename... Parameters>
llvm::CallInst *callRuntime(llvm::IRBuilder<> &builder, Result (*function)(Thread &, Parameters...),
                            llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments) {
  return callRuntimeAt(builder, reinterpret_cast<const void *>(function), result, arguments);
}

/// A load, store or atomic of the program's own.
struct MemoryOperation {
  llvm::Instruction *instruction;
  llvm::Use *address;
  llvm::Type *type;
  /// What is stored, or combined; null for a load.
  llvm::Value *value;
  uint64_t alignment;

  static std::optional<MemoryOperation> of(llvm::Instruction &instruction);
  unsigned space() const { return address->get()->getType()->getPointerAddressSpace(); }
  uint32_t bytes() const { return instruction->getDataLayout().getTypeStoreSize(type); }
  bool reads() const { return !llvm::isa<llvm::StoreInst>(instruction); }
  bool isAtomic() const { return instruction->isAtomic() || instruction->isVolatile(); }
};

/// What the target's back end makes of a fence, or of an atomic or volatile access.
MemoryOrder orderOf(const llvm::Instruction &instruction, const Target &target);

} // namespace heddle::cpu
