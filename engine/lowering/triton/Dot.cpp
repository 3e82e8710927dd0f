// Matrix products.
#include "hardware/Target.h"
#include "lowering/tile/Scales.h"
#include "lowering/triton/Translator.h"

using namespace mlir;

namespace heddle::tt {
namespace {

/// The operands have all of their axes. A batch is taken one product at a time.
Value multiply(KernelBuilder &b, Value left, Value right, Value sum,
               function_ref<void(tile::MmaOp)> configure) {
  ArrayRef<int64_t> shape = tile::shapeOf(sum);
  if (shape.size() == 2) {
    auto mma = tile::MmaOp::create(b, sum.getType(), ValueRange{left, right, sum});
    configure(mma);
    return mma;
  }
  Parts products;
  for (int64_t batch = 0; batch < shape[0]; ++batch) {
    auto matrixOf = [&](Value tile) {
      ArrayRef<int64_t> matrix = tile::shapeOf(tile).drop_front();
      Type part = tileType({1, matrix[0], matrix[1]}, getElementTypeOrSelf(tile));
      return reshaped(b, tile::SliceOp::create(b, part, tile, ArrayRef<int64_t>{batch, 0, 0}),
                      matrix);
    };
    Value x = matrixOf(left), y = matrixOf(right), z = matrixOf(sum);
    products.push_back(reshaped(b, multiply(b, x, y, z, configure), {1, shape[1], shape[2]}));
  }
  return shape[0] == 1 ? products[0] : tile::ConcatOp::create(b, sum.getType(), products, 0);
}

/// The nearest tf32, and the rest.
std::array<Value, 2> splitTf32(KernelBuilder &b, Value tile) {
  constexpr int64_t kDropped = 1 << 13;
  Type type = tile.getType(), words = tileType(tile::shapeOf(tile), b.getI32Type());
  Value bits = b.make<arith::AddIOp>(b.make<arith::BitcastOp>(words, tile),
                                     constantOf(b, words, kDropped / 2));
  Value rounded =
      b.make<arith::BitcastOp>(type, b.make<arith::AndIOp>(bits, constantOf(b, words, -kDropped)));
  return {b.select(b.make<arith::CmpFOp>(arith::CmpFPredicate::ORD, tile, tile), rounded, tile),
          b.make<arith::SubFOp>(tile, rounded)};
}

Value multiplyThrice(KernelBuilder &b, Value left, Value right, Value sum) {
  auto inTf32 = [](tile::MmaOp mma) { mma.setTf32(true); };
  auto [leftHigh, leftLow] = splitTf32(b, left);
  auto [rightHigh, rightLow] = splitTf32(b, right);
  Value zero = b.zero(sum.getType());
  Value low =
      multiply(b, leftHigh, rightLow, multiply(b, leftLow, rightHigh, zero, inTf32), inTf32);
  // Infinities make NaNs among the small terms, where the large one is right by itself.
  low = b.select(b.make<arith::CmpFOp>(arith::CmpFPredicate::ORD, low, low), low, zero);
  return b.make<arith::AddFOp>(multiply(b, leftHigh, rightHigh, low, inTf32), sum);
}

/// bf16x3 and its kin approximate an f32 product, so they get an exact one.
Parts translateDot(DotOp op, Translator &t) {
  Type element = op.getA().getType().getElementType();
  auto configure = [&](tile::MmaOp mma) {
    mma.setTf32(element.isF32() && op.getInputPrecision() == Precision::_tf32);
    mma.setFastAccum(element.isFloat(8) && op.getMaxNumImpreciseAcc().value_or(0) > mma.getK());
  };
  Value a = t.whole(op.getA()), b = t.whole(op.getB()), c = t.whole(op.getC());
  if (element.isF32() && op.getInputPrecision() == Precision::_tf32x3 && t.target.isNvidia())
    return {t.squeeze(multiplyThrice(t.b, a, b, c))};
  return {t.squeeze(multiply(t.b, a, b, c, configure))};
}

/// Forms that tile.mma lacks are widened and scaled first, as Triton does where the hardware has no
/// scales.
Parts translateScaledDot(ScaledDotOp op, Translator &t) {
  KernelBuilder &b = t.b;
  using enum Format;
  std::array formats{op.getAElemType(), op.getBElemType()};
  if (llvm::is_contained(formats, _e2m3) || llvm::is_contained(formats, _e3m2))
    return t.refuse("dot_scaled has no fp6 operands");
  auto bytesAs = [&](Value original, Type element) {
    Value tile = original ? t.whole(original) : nullptr;
    return tile && getElementTypeOrSelf(tile).isInteger(8)
               ? b.make<arith::BitcastOp>(tileType(tile::shapeOf(tile), element), tile)
               : tile;
  };
  auto elementOf = [&](Format format) -> Type {
    return format == _e2m1   ? b.getI8Type()
           : format == _e4m3 ? Type(b.getType<Float8E4M3FNType>())
                             : b.getType<Float8E5M2Type>();
  };
  std::array operands{bytesAs(op.getA(), elementOf(formats[0])),
                      bytesAs(op.getB(), elementOf(formats[1]))};
  Type exponent = b.getType<Float8E8M0FNUType>();
  std::array scales{bytesAs(op.getAScale(), exponent), bytesAs(op.getBScale(), exponent)};
  std::array packsK{op.getLhsKPack(), op.getRhsKPack()};
  int64_t rank = op.getType().getRank();
  auto suitsMma = [&](int side) {
    return scales[side] && packsK[side] &&
           getElementTypeOrSelf(operands[side]).getIntOrFloatBitWidth() == 8;
  };
  Value sum = t.whole(op.getC());
  if (rank == 2 && suitsMma(0) && suitsMma(1) && getElementTypeOrSelf(sum).isF32() &&
      getElementTypeOrSelf(scales[0]) == getElementTypeOrSelf(scales[1]))
    return {t.squeeze(tile::MmaOp::create(
        b, sum.getType(), ValueRange{operands[0], operands[1], sum, scales[0], scales[1]}))};

  Type common = llvm::is_contained(formats, _fp16) ? b.getF16Type() : b.getBF16Type();
  for (int side : {0, 1}) {
    int64_t k = rank - 1 - side;
    if (formats[side] == _e2m1)
      operands[side] = tile::unpackFp4(b, operands[side], packsK[side] ? k : 2 * rank - 3 - k);
    operands[side] = tile::scaled(b, operands[side], scales[side], k, common);
  }
  return {t.squeeze(multiply(b, operands[0], operands[1], sum, [](tile::MmaOp) {}))};
}

const Rule rules[] = {translateDot, translateScaledDot};

} // namespace
} // namespace heddle::tt
