#include "lowering/matrix/EmitMatrixInstruction.h"

#include "dialects/ElementTypes.h"
#include "dialects/ptx/PtxDialect.h"
#include "lowering/matrix/Registers.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle {
namespace {

/// The amdgpu ops take a lone element as a scalar.
Value scalarIfSingle(ImplicitLocOpBuilder &builder, Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type || type.getNumElements() > 1)
    return value;
  return builder.createOrFold<vector::ExtractOp>(value, 0);
}

Value emitMfma(ImplicitLocOpBuilder &builder, const Intrinsic &mfma, Value a, Value b, Value c) {
  auto op = amdgpu::MFMAOp::create(builder, mfma.m, mfma.n, mfma.k, /*blocks=*/1,
                                   scalarIfSingle(builder, a), scalarIfSingle(builder, b), c);
  op.setReducePrecision(mfma.a().type == ElementType::TF32);
  return op;
}

Value emitVirtualMfma(ImplicitLocOpBuilder &builder, const Intrinsic &intrinsic,
                      const MatrixOperands &operands) {
  int64_t step = intrinsic.base->a().length();
  Value sum = operands.c;
  for (int64_t first = 0; first < intrinsic.a().length(); first += step) {
    auto part = [&](Value whole) {
      return builder.createOrFold<vector::ExtractStridedSliceOp>(whole, first, step, 1);
    };
    Value a = part(operands.a), b = part(operands.b);
    sum = emitMfma(builder, *intrinsic.base, a, b, sum);
  }
  return sum;
}

Value emitScaledMfma(ImplicitLocOpBuilder &builder, const Intrinsic &mfma,
                     const MatrixOperands &operands) {
  auto scale = [&](Value given) -> Value {
    if (given)
      return scalarIfSingle(builder, given);
    Type type = registerType(builder.getContext(), ElementType::F8E8M0FNU);
    return arith::ConstantOp::create(builder, builder.getFloatAttr(type, 1));
  };
  Value aScale = scale(operands.aScale), bScale = scale(operands.bScale);
  return amdgpu::ScaledMFMAOp::create(builder, mfma.m, mfma.n, mfma.k, operands.a, operands.b,
                                      operands.c, aScale, bScale, 0, 0);
}

Value emitWmma(ImplicitLocOpBuilder &builder, const Intrinsic &wmma,
               const MatrixOperands &operands) {
  // RDNA3 gives a 16-bit sum a whole register, and uses its low half.
  bool usesEvenSlots = wmma.family == Family::WmmaRdna3 && bitWidth(wmma.c().type) == 16;
  Value c = operands.c;
  if (usesEvenSlots)
    c = vector::InterleaveOp::create(builder, c, c);
  Value sum = amdgpu::WMMAOp::create(builder, wmma.m, wmma.n, wmma.k, operands.a, operands.b, c);
  return usesEvenSlots ? vector::DeinterleaveOp::create(builder, sum).getRes1() : sum;
}

Value emitMmaSync(ImplicitLocOpBuilder &builder, const Intrinsic &mma,
                  const MatrixOperands &operands) {
  // Upstream's op has no fp8 or unsigned forms, and its integer sums saturate.
  int bits = bitWidth(mma.a().type);
  if (bits < 16)
    return ptx::MmaOp::create(builder, operands.c.getType(), mma.name, operands.a, operands.b,
                              operands.c);
  auto inRows = [&](Value flat, int64_t rowLength) {
    auto type = cast<VectorType>(flat.getType());
    return builder.createOrFold<vector::ShapeCastOp>(
        VectorType::get({type.getNumElements() / rowLength, rowLength}, type.getElementType()),
        flat);
  };
  int perRegister = std::max(32 / bits, 1);
  Value a = inRows(operands.a, perRegister), b = inRows(operands.b, perRegister);
  Value sum = nvgpu::MmaSyncOp::create(builder, a, b, inRows(operands.c, 2),
                                       ArrayRef<int64_t>{mma.m, mma.n, mma.k},
                                       mma.a().type == ElementType::TF32);
  return vector::ShapeCastOp::create(builder, operands.c.getType(), sum);
}

/// Its inputs and scales go in as 32-bit words.
Value emitScaledMmaSync(ImplicitLocOpBuilder &builder, const Intrinsic &mma,
                        const MatrixOperands &operands) {
  auto words = [&](Value fragment, int64_t count) {
    return toRegisters(builder, builder.createOrFold<vector::BitCastOp>(
                                    VectorType::get(count, builder.getI32Type()), fragment));
  };
  int64_t count = mma.aScale().length();
  auto scaleWord = [&](Value scales) {
    Value bits = vector::BitCastOp::create(
        builder, VectorType::get(1, builder.getIntegerType(8 * count)), scales);
    Value word = builder.createOrFold<vector::ExtractOp>(bits, 0);
    return count == 4 ? word : arith::ExtUIOp::create(builder, builder.getI32Type(), word);
  };
  auto typeOf = [](const IntrinsicOperand &operand) {
    return *NVVM::symbolizeMMATypes(StringRef(typeName(operand.type)).substr(2, 4).lower());
  };
  Value zero = arith::ConstantIntOp::create(builder, 0, 16);
  SmallVector<Value> a = words(operands.a, 4), b = words(operands.b, 2),
                     c = toRegisters(builder, operands.c);
  Value aScale = scaleWord(operands.aScale), bScale = scaleWord(operands.bScale);
  auto type = cast<VectorType>(operands.c.getType());
  Value sum = NVVM::MmaBlockScaleOp::create(
      builder, registersType(type), a, b, c, aScale, zero, zero, bScale, zero, zero,
      ArrayRef<int64_t>{mma.m, mma.n, mma.k}, std::array{typeOf(mma.a()), typeOf(mma.b())},
      NVVM::ScaleVecSize(llvm::Log2_64(count)),
      mma.aScale().type == ElementType::F8E4M3FN ? NVVM::BlockScaleFormat::UE4M3
                                                 : NVVM::BlockScaleFormat::UE8M0,
      *NVVM::symbolizeMMABlockScaleKind(kindName(*mma.kind)));
  return fromRegisters(builder, sum, type);
}

} // namespace

VectorType fragmentType(MLIRContext *context, const IntrinsicOperand &operand) {
  return VectorType::get(operand.length(),
                         registerType(context, operand.takesByte ? ElementType::I8 : operand.type));
}

Value emitMatrixInstruction(OpBuilder &outer, Location location, const Intrinsic &intrinsic,
                            const MatrixOperands &operands) {
  ImplicitLocOpBuilder builder(location, outer);
  switch (intrinsic.family) {
  case Family::Mfma:
    return emitMfma(builder, intrinsic, operands.a, operands.b, operands.c);
  case Family::VirtualMfma:
    return emitVirtualMfma(builder, intrinsic, operands);
  case Family::ScaledMfma:
    return emitScaledMfma(builder, intrinsic, operands);
  case Family::WmmaRdna3:
  case Family::WmmaRdna4:
  case Family::WmmaGfx1250:
    return emitWmma(builder, intrinsic, operands);
  case Family::MmaSync:
    return emitMmaSync(builder, intrinsic, operands);
  case Family::ScaledMmaSync:
    return emitScaledMmaSync(builder, intrinsic, operands);
  default:
    llvm::report_fatal_error(Twine(intrinsic.name) + " does not multiply register fragments");
  }
}

} // namespace heddle
