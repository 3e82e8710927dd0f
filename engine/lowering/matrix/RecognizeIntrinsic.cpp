#include "lowering/matrix/RecognizeIntrinsic.h"

#include "dialects/ElementTypes.h"
#include "dialects/ptx/PtxDialect.h"
#include "hardware/Descriptors.h"
#include "hardware/IntrinsicSearch.h"
#include "strings/Text.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

using MaybeType = std::optional<ElementType>;

MaybeType elementOf(Value value) { return toElementType(getElementTypeOrSelf(value)); }

int64_t lengthOf(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  return type ? type.getNumElements() : 1;
}

MaybeType fromPtxName(StringRef name) {
  using enum ElementType;
  for (ElementType type : {F8E4M3FN, F8E5M2, F6E2M3FN, F6E3M2FN, F4E2M1FN})
    if (name.equals_insensitive(StringRef(typeName(type)).substr(2, 4)))
      return type;
  if (name.consume_front("s"))
    return findElementType("i" + name.str());
  return findElementType(name.consume_front("u") ? "ui" + name.str() : name.str());
}

MatrixRequest mma(Family family, std::array<int64_t, 3> shape, MaybeType a, MaybeType b,
                  MaybeType c) {
  if (!a || !b || !c)
    return {family};
  MmaSignature signature{int(shape[0]), int(shape[1]), int(shape[2]), *a, *b, *c};
  return {family, signature, lookUpIntrinsic(family, signature)};
}

std::array<int64_t, 3> shapeOf(NVVM::MMAShapeAttr shape) {
  return {shape.getM(), shape.getN(), shape.getK()};
}

/// An op may name a real instruction, and still give it vectors of another length.
template <typename Op>
MatrixRequest requireLengths(MatrixRequest request, Op op, int64_t cSlots = 1) {
  auto fits = [](Value value, const IntrinsicOperand &operand, int64_t slots) {
    return lengthOf(value) * getElementTypeOrSelf(value).getIntOrFloatBitWidth() ==
           operand.length() * slots * bitWidth(operand.type);
  };
  if (const Intrinsic *found = request.intrinsic)
    if (!fits(op.getSourceA(), found->a(), 1) || !fits(op.getSourceB(), found->b(), 1) ||
        !fits(op.getDestC(), found->c(), cSlots))
      request.intrinsic = nullptr;
  return request;
}

MatrixRequest recognize(amdgpu::MFMAOp op) {
  if (op.getBlocks() != 1)
    return {Family::Mfma};
  auto input = [&](Value value) -> MaybeType {
    MaybeType type = elementOf(value);
    if (type == ElementType::F32 && op.getReducePrecision())
      return ElementType::TF32;
    // Bytes may come packed into an i32 or an i64.
    return isFloat(*type) ? type : ElementType::I8;
  };
  auto in = [&](Family family) {
    return mma(family, {op.getM(), op.getN(), op.getK()}, input(op.getSourceA()),
               input(op.getSourceB()), elementOf(op.getDestC()));
  };
  // fp6 and fp4 exist only as the scaled instruction, here with scales of 1.
  MatrixRequest plain = in(Family::Mfma), scaled = in(Family::ScaledMfma);
  return requireLengths(!plain.intrinsic && scaled.intrinsic ? scaled : plain, op);
}

MatrixRequest recognize(amdgpu::ScaledMFMAOp op) {
  return requireLengths(mma(Family::ScaledMfma, {op.getM(), op.getN(), op.getK()},
                            elementOf(op.getSourceA()), elementOf(op.getSourceB()),
                            elementOf(op.getDestC())),
                        op);
}

MatrixRequest recognize(amdgpu::WMMAOp op) {
  // One instruction takes both signs, so a sign is a modifier.
  auto input = [](Value value) -> MaybeType {
    auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
    return !integer                  ? elementOf(value)
           : integer.getWidth() == 4 ? ElementType::I4
                                     : ElementType::I8;
  };
  MaybeType a = input(op.getSourceA()), c = elementOf(op.getDestC());
  Family family = op.getK() != 16 && a != ElementType::I4  ? Family::WmmaGfx1250
                  : lengthOf(op.getSourceA()) == op.getK() ? Family::WmmaRdna3
                                                           : Family::WmmaRdna4;
  return requireLengths(
      mma(family, {op.getM(), op.getN(), op.getK()}, a, input(op.getSourceB()), c), op,
      family == Family::WmmaRdna3 ? 32 / bitWidth(*c) : 1);
}

MatrixRequest recognize(nvgpu::MmaSyncOp op) {
  MaybeType input = op.getTf32Enabled() ? ElementType::TF32 : elementOf(op.getMatrixA());
  return mma(Family::MmaSync, op.getMmaShapeAsArray(), input, input, elementOf(op.getMatrixC()));
}

MatrixRequest recognize(NVVM::MmaOp op) {
  auto input = [](std::optional<NVVM::MMATypes> type) {
    return type ? fromPtxName(stringifyEnum(*type)) : std::nullopt;
  };
  MaybeType a = input(op.getMultiplicandAPtxType());
  // Volta's m8n8k4 is four separate MMAs, one to each pair of quads.
  if (a == ElementType::F16 && op.getShape().getM() == 8)
    return {Family::MmaSync};
  MatrixRequest request = mma(Family::MmaSync, shapeOf(op.getShape()), a,
                              input(op.getMultiplicandBPtxType()), input(op.accumPtxType()));
  if (op.accumPtxType() != op.resultPtxType())
    request.intrinsic = nullptr;
  return request;
}

MatrixRequest byName(StringRef name) {
  const Intrinsic *intrinsic = intrinsicNamed(name);
  return {intrinsic->family, signatureOf(*intrinsic), intrinsic};
}

MatrixRequest recognize(ptx::MmaOp op) { return byName(op.getIntrinsic()); }
MatrixRequest recognize(ptx::WgmmaOp op) { return byName(op.getIntrinsic()); }

MatrixRequest recognize(NVVM::WMMAMmaOp op) {
  MaybeType input = fromPtxName(stringifyEnum(op.getEltypeA()));
  MatrixRequest request = mma(Family::NvWmma, {op.getM(), op.getN(), op.getK()}, input, input,
                              fromPtxName(stringifyEnum(op.getEltypeB())));
  return request.intrinsic ? request : MatrixRequest{Family::NvWmma};
}

MatrixRequest recognize(NVVM::WgmmaMmaAsyncOp op) {
  auto type = [](NVVM::WGMMATypes name) { return fromPtxName(stringifyEnum(name)); };
  return mma(Family::Wgmma, shapeOf(op.getShape()), type(op.getTypeA()), type(op.getTypeB()),
             type(op.getTypeD()));
}

/// It issues a grid of wgmmas, each as wide as the accumulator.
MatrixRequest recognize(nvgpu::WarpgroupMmaOp op) {
  auto input = [](nvgpu::WarpgroupMatrixDescriptorType descriptor) {
    MaybeType type = toElementType(descriptor.getTensor().getElementType());
    return type == ElementType::F32 ? ElementType::TF32 : type;
  };
  VectorType sum = op.getMatrixC().getType().getFragmented();
  MaybeType a = input(op.getDescriptorA().getType());
  return mma(Family::Wgmma, {64, sum.getShape().back(), a ? 256 / bitWidth(*a) : 0}, a,
             input(op.getDescriptorB().getType()), toElementType(sum.getElementType()));
}

MatrixRequest move(Family family, int64_t count, bool transposes) {
  std::string name = family == Family::Ldmatrix ? "NV_LDMATRIX_X" : "NV_STMATRIX_X";
  return {family, std::nullopt,
          intrinsicNamed(name + std::to_string(count) + (transposes ? "_TRANS" : ""))};
}

template <typename Op>
MatrixRequest nvvmMove(Family family, Op op, int64_t count) {
  if (op.getEltType() != NVVM::LdStMatrixEltType::B16)
    return {family};
  return move(family, count, op.getLayout() == NVVM::MMALayout::col);
}

MatrixRequest recognize(nvgpu::LdMatrixOp op) {
  return move(Family::Ldmatrix, op.getNumTiles(), op.getTranspose());
}
MatrixRequest recognize(NVVM::LdMatrixOp op) { return nvvmMove(Family::Ldmatrix, op, op.getNum()); }
MatrixRequest recognize(NVVM::StMatrixOp op) {
  return nvvmMove(Family::Stmatrix, op, op.getSources().size());
}

MatrixRequest recognize(NVVM::MmaBlockScaleOp op) {
  auto input = [](std::optional<NVVM::MMATypes> type) {
    return type ? fromPtxName(stringifyEnum(*type)) : std::nullopt;
  };
  bool isNvfp4 = op.getBlockScaleFormat() == NVVM::BlockScaleFormat::UE4M3;
  MatrixRequest request{Family::ScaledMmaSync};
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.family == Family::ScaledMmaSync && entry.k == op.getShape().getK() &&
        entry.a().type == input(op.getMultiplicandAPtxType()) &&
        entry.b().type == input(op.getMultiplicandBPtxType()) &&
        entry.aScale().length() == 1 << int(op.getScaleVecSize()) &&
        (entry.aScale().type == ElementType::F8E4M3FN) == isNvfp4)
      request = {entry.family, signatureOf(entry), &entry};
  return request;
}

/// Its shape and types are known only if its descriptor is a constant.
template <typename Op>
MatrixRequest recognizeTcgen05(Op op) {
  APInt bits;
  if (!matchPattern(op.getIdesc(), m_ConstantInt(&bits)))
    return {Family::Tcgen05Mma};
  int blocks = op.getCtaGroup() == NVVM::CTAGroupKind::CTA_2 ? 2 : 1;
  auto word = InstructionDescriptor::decode(*ptxKindOf(op), bits.getZExtValue());
  return {Family::Tcgen05Mma, std::nullopt, word.intrinsic(blocks, scaleBlockOf(op))};
}
MatrixRequest recognize(NVVM::Tcgen05MMAOp op) { return recognizeTcgen05(op); }
MatrixRequest recognize(NVVM::Tcgen05MMABlockScaleOp op) { return recognizeTcgen05(op); }

MatrixRequest cellMove(Family family, NVVM::Tcgen05LdStShape shape, Value registers) {
  std::string word = concat(".", stringifyEnum(shape).split('_').second.str(), ".");
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.family == family && StringRef(entry.mnemonic).contains(word) &&
        entry.operands[0].length() == lengthOf(registers))
      return {family, std::nullopt, &entry};
  return {family};
}
MatrixRequest recognize(NVVM::Tcgen05LdOp op) {
  return cellMove(Family::Tcgen05Ld, op.getShape(), op.getRes());
}
MatrixRequest recognize(NVVM::Tcgen05StOp op) {
  return cellMove(Family::Tcgen05St, op.getShape(), op.getVal());
}

/// The rocdl ops are named after their instructions.
MatrixRequest recognizeRocdl(Operation *op, Family family, const Target *target) {
  MatrixRequest request{family};
  int64_t bitsOfA = 0;
  for (Type type : op->getOperandTypes())
    if (auto vector = dyn_cast<VectorType>(type); vector && !bitsOfA)
      bitsOfA = vector.getNumElements() * vector.getElementTypeBitWidth();
  for (const Intrinsic *match : matchIntrinsics(("v_" + op->getName().stripDialect()).str())) {
    bool isSharedName = match->family == Family::WmmaRdna3 || match->family == Family::WmmaRdna4;
    if (isSharedName &&
        std::max<int64_t>(bitsOfA, 32) != match->a().length() * bitWidth(match->a().type))
      continue;
    if (!request.intrinsic || (target && match->runsOn(*target)))
      request = {match->family, signatureOf(*match), match};
  }
  return request;
}

/// The ops that are matched by name alone.
std::optional<MatrixRequest> recognizeByName(Operation *op, const Target *target) {
  StringRef name = op->getName().getStringRef();
  if (name.starts_with("rocdl.mfma."))
    return recognizeRocdl(op, Family::Mfma, target);
  if (name.starts_with("rocdl.wmma."))
    return recognizeRocdl(op, Family::WmmaGfx1250, target);
  if (name.starts_with("rocdl.smfmac.") || name == "amdgpu.sparse_mfma")
    return MatrixRequest{Family::Mfma};
  if (name == "amdgpu.scaled_wmma")
    return MatrixRequest{Family::WmmaGfx1250};
  if (name.starts_with("nvgpu.mma.") || name.starts_with("nvvm.mma."))
    return MatrixRequest{Family::MmaSync};
  return std::nullopt;
}

} // namespace

std::optional<MatrixRequest> recognizeMatrixOp(Operation *op, const Target *target) {
  return llvm::TypeSwitch<Operation *, std::optional<MatrixRequest>>(op)
      .Case<amdgpu::MFMAOp, amdgpu::ScaledMFMAOp, amdgpu::WMMAOp, nvgpu::MmaSyncOp,
            nvgpu::LdMatrixOp, nvgpu::WarpgroupMmaOp, NVVM::MmaOp, NVVM::WMMAMmaOp,
            NVVM::WgmmaMmaAsyncOp, NVVM::LdMatrixOp, NVVM::StMatrixOp, ptx::MmaOp, ptx::WgmmaOp,
            NVVM::MmaBlockScaleOp, NVVM::Tcgen05MMAOp, NVVM::Tcgen05MMABlockScaleOp,
            NVVM::Tcgen05LdOp, NVVM::Tcgen05StOp>([](auto typed) { return recognize(typed); })
      .Default([&](Operation *) { return recognizeByName(op, target); });
}

std::optional<PtxKind> ptxKindOf(Operation *op) {
  StringRef name;
  if (auto plain = op->getAttrOfType<NVVM::Tcgen05MMAKindAttr>("kind"))
    name = stringifyEnum(plain.getValue());
  else if (auto scaled = op->getAttrOfType<NVVM::MMABlockScaleKindAttr>("kind"))
    name = stringifyEnum(scaled.getValue());
  for (int kind = 0; kind <= int(PtxKind::Mxf4Nvf4); ++kind)
    if (name == kindName(PtxKind(kind)))
      return PtxKind(kind);
  return std::nullopt;
}

int scaleBlockOf(Operation *op) {
  auto block = op->getAttrOfType<NVVM::Tcgen05MMABlockScaleAttr>("blockScale");
  return block && block.getValue() == NVVM::Tcgen05MMABlockScale::BLOCK16 ? 16 : kScaleBlock;
}

const Intrinsic *recognizeIntrinsic(Operation *op, const Target *target) {
  std::optional<MatrixRequest> request = recognizeMatrixOp(op, target);
  return request ? request->intrinsic : nullptr;
}

} // namespace heddle
