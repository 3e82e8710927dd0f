// What a kernel tells the sanitizer and the debugger.
#include "dialects/observe/Observe.h"
#include "devices/cpu/compile/Conventions.h"
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/debugger/Recorder.h"
#include "devices/cpu/sanitizer/Hooks.h"
#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

void emulate(observe::UndefinedOp op, Emitter &emit) {
  if (!emit.compilation.sanitize)
    return emit.replace(
        arith::ConstantOp::create(emit.builder, emit.builder.getZeroAttr(op.getType()))
            .getResult());
  emit.replace(emit.cast(emit.call(maskedValue),
                         emit.builder.getIntegerType(op.getType().getIntOrFloatBitWidth())));
}

void emulate(observe::OverflowOp op, Emitter &emit) {
  Value offset = op.getOffsets();
  if (isa<VectorType>(offset.getType()))
    offset = vector::ReductionOp::create(emit.builder, vector::CombiningKind::MAXUI, offset);
  if (emit.compilation.sanitize)
    emit.call(checkOverflow, offset);
  emit.replace(op.getOffsets());
}

void whenTraced(Emitter &emit, function_ref<void()> body) {
  Value bit = arith::AndIOp::create(
      emit.builder, emit.blockRegister(offsetof(BlockRegisters, hooks)), emit.constant(kTraces));
  emit.when(arith::CmpIOp::create(emit.builder, arith::CmpIPredicate::ne, bit, emit.constant(0)),
            body);
}

void emulate(observe::StatementOp op, Emitter &emit) {
  whenTraced(emit, [&] { emit.call(Recorder::reach, int64_t(op.getNumber())); });
}

/// The address of its first element, its sizes and its strides.
Value wordsOf(TypedValue<MemRefType> memory, Emitter &emit) {
  ImplicitLocOpBuilder &b = emit.builder;
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memory);
  SmallVector<Value> zeros(memory.getType().getRank(), arith::ConstantIndexOp::create(b, 0));
  // A shared pointer would become its offset.
  Value first = emit.cast(emit.address(memory, zeros), b.getType<LLVM::LLVMPointerType>());
  SmallVector<Value> words{LLVM::PtrToIntOp::create(b, b.getI64Type(), first)};
  for (Value each :
       llvm::concat<Value>(ValueRange(metadata.getSizes()), ValueRange(metadata.getStrides())))
    words.push_back(arith::IndexCastOp::create(b, b.getI64Type(), each));
  return vector::FromElementsOp::create(b, VectorType::get(words.size(), b.getI64Type()), words);
}

/// As a flat vector of integers, each of whole bytes.
Value bitsOf(Value value, ImplicitLocOpBuilder &b) {
  Type element = getElementTypeOrSelf(value);
  auto vector = dyn_cast<VectorType>(value.getType());
  auto flat = [&](Type each) {
    return VectorType::get(vector ? vector.getNumElements() : 1, each);
  };
  value = vector ? b.createOrFold<vector::ShapeCastOp>(flat(element), value)
                 : b.createOrFold<vector::BroadcastOp>(flat(element), value);
  if (element.isIndex())
    return arith::IndexCastOp::create(b, flat(b.getI64Type()), value);
  int width = element.getIntOrFloatBitWidth();
  Type bits = flat(b.getIntegerType(width));
  value = element.isInteger() ? b.createOrFold<vector::BitCastOp>(bits, value)
                              : b.createOrFold<arith::BitcastOp>(bits, value);
  return width < 8 ? b.createOrFold<arith::ExtUIOp>(flat(b.getI8Type()), value) : value;
}

void emulate(observe::ValueOp op, Emitter &emit) {
  whenTraced(emit, [&] {
    auto memory = dyn_cast<TypedValue<MemRefType>>(op.getValue());
    Value bits = memory ? wordsOf(memory, emit) : bitsOf(op.getValue(), emit.builder);
    auto type = cast<VectorType>(bits.getType());
    ValueSite site{int(op.getNumber()),
                   size_t(type.getNumElements() * type.getElementTypeBitWidth() / 8)};
    if (auto layout = dyn_cast_or_null<tile::LayoutAttr>(op.getLayoutAttr()))
      site.layout = layout.getValue();
    if (memory && (isa<BlockArgument>(memory) || memory.getDefiningOp<memref::GetGlobalOp>()))
      site.elementBytes = elementBytes(memory.getType().getElementType());
    ValueSite *kept = emit.compilation.keep(std::move(site));
    Value slot = emit.call(Recorder::slotFor, kept);
    // In that space it is none of the program's own stores.
    Type hidden = emit.builder.getType<LLVM::LLVMPointerType>(registerSpace);
    LLVM::StoreOp::create(emit.builder, bits, emit.cast(slot, hidden), /*alignment=*/1);
    if (memory)
      emit.call(Recorder::noteMemref, kept, slot);
  });
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<observe::UndefinedOp>(emulate);
  table.add<observe::OverflowOp>(emulate);
  table.add<observe::StatementOp>(emulate);
  table.add<observe::ValueOp>(emulate);
});

} // namespace
} // namespace heddle::cpu
