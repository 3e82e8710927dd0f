#include "lowering/matrix/EmitWmma.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/matrix/Registers.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kSide = 16;

NVVM::MMALayout layoutOf(bool isColumnMajor) {
  return isColumnMajor ? NVVM::MMALayout::col : NVVM::MMALayout::row;
}

NVVM::MMATypes ptxTypeOf(Type type) {
  return getElementTypeOrSelf(type).isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::f32;
}

Value pitchOf(ImplicitLocOpBuilder &b, const WmmaMatrix &matrix) {
  return arith::ConstantIntOp::create(b, matrix.pitch, 32);
}

} // namespace

Value pointerTo(ImplicitLocOpBuilder &b, Value memref, ValueRange indices) {
  auto type = cast<MemRefType>(memref.getType());
  auto parts = memref::ExtractStridedMetadataOp::create(b, memref);
  Value offset = parts.getOffset();
  for (auto [index, stride] : llvm::zip(indices, parts.getStrides()))
    offset = b.createOrFold<arith::AddIOp>(offset, b.createOrFold<arith::MulIOp>(index, stride));
  auto asWord = [&](Value index) -> Value {
    return arith::IndexCastOp::create(b, b.getI64Type(), index);
  };
  Type pointer = b.getType<LLVM::LLVMPointerType>(isWorkgroupMemory(type) ? 3 : 0);
  Value start = LLVM::IntToPtrOp::create(
      b, pointer, asWord(memref::ExtractAlignedPointerAsIndexOp::create(b, memref)));
  return LLVM::GEPOp::create(b, pointer, type.getElementType(), start, ValueRange{asWord(offset)});
}

VectorType wmmaFragmentType(Type element, bool isSum) {
  return VectorType::get(isSum ? 8 : 16, element);
}

Value loadWmma(ImplicitLocOpBuilder &b, const WmmaMatrix &source, int operand, Type element) {
  VectorType type = wmmaFragmentType(element, operand == 2);
  Value registers = NVVM::WMMALoadOp::create(
      b, registersType(type), source.pointer, pitchOf(b, source), kSide, kSide, kSide,
      layoutOf(source.isColumnMajor), ptxTypeOf(element), NVVM::MMAFrag(operand));
  return fromRegisters(b, registers, type);
}

void storeWmma(ImplicitLocOpBuilder &b, const WmmaMatrix &destination, Value sum) {
  SmallVector<Value> registers = toRegisters(b, sum);
  NVVM::WMMAStoreOp::create(b, destination.pointer, kSide, kSide, kSide,
                            layoutOf(destination.isColumnMajor), ptxTypeOf(sum.getType()),
                            registers, pitchOf(b, destination));
}

Value multiplyWmma(ImplicitLocOpBuilder &builder, Value a, Value b, Value c,
                   std::array<bool, 2> isColumnMajor) {
  SmallVector<Value> registers;
  for (Value fragment : {a, b, c})
    llvm::append_range(registers, toRegisters(builder, fragment));
  auto type = cast<VectorType>(c.getType());
  Value sum = NVVM::WMMAMmaOp::create(builder, registersType(type), kSide, kSide, kSide,
                                      layoutOf(isColumnMajor[0]), layoutOf(isColumnMajor[1]),
                                      ptxTypeOf(a.getType()), ptxTypeOf(type), registers);
  return fromRegisters(builder, sum, type);
}

} // namespace heddle
