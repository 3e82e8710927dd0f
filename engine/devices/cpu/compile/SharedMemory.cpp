#include "devices/cpu/compile/SharedMemory.h"

#include "devices/cpu/compile/Conventions.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// The period of the widest swizzle. Programs that swizzle a large buffer count on this much.
constexpr uint64_t kTileAlignment = 1024;
/// Under --sanitize, so that an overrun of one variable is not a valid access to the next. A
/// multiple of the banks' period leaves their conflicts as they were.
constexpr uint64_t kGapBytes = 256;

bool isShared(Type type) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
  return pointer && isSharedSpace(pointer.getAddressSpace());
}

bool isTensorAddress(Type type) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
  return pointer && pointer.getAddressSpace() == tensorSpace;
}

/// In memory an address in tensor memory has 32 bits, and not the host's 64.
void narrowTensorAddresses(ModuleOp module) {
  module.walk([](Operation *op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (auto store = dyn_cast<LLVM::StoreOp>(op);
        store && isTensorAddress(store.getValue().getType()))
      store.getValueMutable().assign(
          LLVM::PtrToIntOp::create(builder, builder.getI32Type(), store.getValue()));
    if (auto load = dyn_cast<LLVM::LoadOp>(op); load && isTensorAddress(load.getType())) {
      builder.setInsertionPointAfter(op);
      auto address = LLVM::IntToPtrOp::create(builder, load.getType(), load.getResult());
      load.getResult().replaceAllUsesExcept(address, address);
      load.getResult().setType(builder.getI32Type());
    }
  });
}

} // namespace

void placeSharedMemory(ModuleOp module, Compilation &compilation,
                       const LLVMTypeConverter &converter) {
  narrowTensorAddresses(module);
  Program &program = compilation.program;
  DataLayout layout(module);
  llvm::StringMap<std::optional<size_t>> offsets;
  size_t end = 0;
  for (auto global : llvm::to_vector(module.getOps<LLVM::GlobalOp>())) {
    if (global.getAddrSpace() != sharedSpace)
      continue;
    std::optional<size_t> &offset = offsets[global.getSymName()];
    if (size_t bytes = layout.getTypeSize(global.getGlobalType())) {
      uint64_t natural = bytes >= kTileAlignment ? kTileAlignment : bytes >= 128 ? 128 : 16;
      offset = llvm::alignTo(end, std::max(natural, global.getAlignment().value_or(1)));
      program.sharedVariables.push_back({*offset, *offset + bytes});
      end = *offset + bytes + (compilation.sanitize ? kGapBytes : 0);
    }
    global.erase();
  }
  program.dynamicSharedOffset = llvm::alignTo(end, kTileAlignment);

  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<LLVM::AddressOfOp, LLVM::PtrToIntOp, LLVM::IntToPtrOp>(op) &&
        (isShared(op->getResult(0).getType()) || llvm::any_of(op->getOperandTypes(), isShared)))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    Emitter emit(compilation, converter, op);
    Type address = emit.builder.getI64Type();
    auto advance = [&](size_t base, Value bytes) -> Value {
      Type type = op->getResult(0).getType();
      return LLVM::GEPOp::create(emit.builder, type, emit.builder.getI8Type(),
                                 emit.blockRegister(base, type), bytes);
    };
    constexpr size_t kClusterBase = offsetof(BlockRegisters, clusterShared);
    if (auto symbol = dyn_cast<LLVM::AddressOfOp>(op)) {
      size_t offset = offsets[symbol.getGlobalName()].value_or(program.dynamicSharedOffset);
      emit.replace(advance(offsetof(BlockRegisters, shared), emit.constant(offset, 64)));
    } else if (isa<LLVM::IntToPtrOp>(op)) {
      emit.replace(advance(kClusterBase, emit.cast(op->getOperand(0), address)));
    } else {
      emit.replace({LLVM::SubOp::create(emit.builder, emit.cast(op->getOperand(0), address),
                                        emit.blockRegister(kClusterBase, address))});
    }
    op->erase();
  }
}

} // namespace heddle::cpu
