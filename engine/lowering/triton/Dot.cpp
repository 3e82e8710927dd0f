// Matrix products.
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

/// tf32x3 and its kin approximate an f32 product, so they get an exact one.
Parts translateDot(DotOp op, Translator &t) {
  Type element = op.getA().getType().getElementType();
  auto configure = [&](tile::MmaOp mma) {
    mma.setTf32(element.isF32() && op.getInputPrecision() == Precision::_tf32);
    mma.setFastAccum(element.isFloat(8) && op.getMaxNumImpreciseAcc().value_or(0) > mma.getK());
  };
  Value a = t.whole(op.getA()), b = t.whole(op.getB()), c = t.whole(op.getC());
  return {t.squeeze(multiply(t.b, a, b, c, configure))};
}

/// Each element becomes `count` neighbours along the last axis.
Value repeated(KernelBuilder &b, Value tile, int64_t count) {
  Extents shape(tile::shapeOf(tile));
  shape.push_back(count);
  tile = tile::BroadcastOp::create(b, tileType(shape, getElementTypeOrSelf(tile)), tile,
                                   shape.size() - 1);
  shape.pop_back();
  shape.back() *= count;
  return reshaped(b, tile, shape);
}

/// An e2m1 is the f16 with the same sign, and its other bits ending at bit 9, times 2^14.
Value unpackFp4(KernelBuilder &b, Value bytes, int64_t axis) {
  Extents shape(tile::shapeOf(bytes));
  shape[axis] *= 2;
  Type words = tileType(shape, b.getI16Type()), halves = tileType(shape, b.getF16Type());
  auto unpack = tile::UnpackOp::create(b, tileType(shape, b.getI8Type()), bytes, axis);
  Value codes = b.make<arith::ExtSIOp>(words, unpack);
  Value bits = b.make<arith::AndIOp>(b.make<arith::ShLIOp>(codes, constantOf(b, words, 9)),
                                     constantOf(b, words, int16_t(0x8E00)));
  return b.make<arith::MulFOp>(b.make<arith::BitcastOp>(halves, bits),
                               constantOf(b, halves, 1 << 14));
}

/// A scale that is an integer is an exponent: 127 stands for 1, and 255 for a NaN.
Value scalesAsFloats(KernelBuilder &b, Value scales) {
  if (isa<FloatType>(getElementTypeOrSelf(scales)))
    return castFloats(b, scales, b.getF32Type());
  ArrayRef<int64_t> shape = tile::shapeOf(scales);
  Type words = tileType(shape, b.getI32Type());
  Value exponents = b.make<arith::ExtUIOp>(words, scales);
  auto is = [&](int code) {
    return b.make<arith::CmpIOp>(arith::CmpIPredicate::eq, exponents, constantOf(b, words, code));
  };
  // The top bit of the fraction makes both the NaN and 2^-127.
  Value bits = b.make<arith::OrIOp>(
      b.make<arith::ShLIOp>(exponents, constantOf(b, words, 23)),
      b.select(b.make<arith::OrIOp>(is(0), is(255)), constantOf(b, words, 1 << 22), b.zero(words)));
  return b.make<arith::BitcastOp>(tileType(shape, b.getF32Type()), bits);
}

/// The operands are widened and scaled first, as Triton does where the hardware has no scales.
Parts translateScaledDot(ScaledDotOp op, Translator &t) {
  KernelBuilder &b = t.b;
  using enum Format;
  std::array formats{op.getAElemType(), op.getBElemType()};
  if (llvm::is_contained(formats, _e2m3) || llvm::is_contained(formats, _e3m2))
    return t.refuse("dot_scaled has no fp6 operands");
  Type common = llvm::is_contained(formats, _fp16) ? b.getF16Type() : b.getBF16Type();
  int64_t rank = op.getType().getRank();
  auto widen = [&](Value original, Format format, Value scales, int64_t k, bool packsK) {
    Value tile = t.whole(original);
    if (format == _e2m1)
      tile = unpackFp4(b, tile, packsK ? k : 2 * rank - 3 - k);
    else if (getElementTypeOrSelf(tile).isInteger(8))
      tile = b.make<arith::BitcastOp>(
          tileType(tile::shapeOf(tile), format == _e4m3 ? Type(b.getType<Float8E4M3FNType>())
                                                        : b.getType<Float8E5M2Type>()),
          tile);
    if (!scales)
      return castFloats(b, tile, common);
    Value factors = scalesAsFloats(b, t.whole(scales));
    factors = repeated(b, factors, tile::shapeOf(tile)[k] / tile::shapeOf(factors).back());
    auto order = llvm::to_vector(llvm::seq(rank));
    std::swap(order[k], order.back());
    factors = tile::permuted(b, factors, order);
    return castFloats(b, b.make<arith::MulFOp>(castFloats(b, tile, b.getF32Type()), factors),
                      common);
  };
  Value left = widen(op.getA(), formats[0], op.getAScale(), rank - 1, op.getLhsKPack());
  Value right = widen(op.getB(), formats[1], op.getBScale(), rank - 2, op.getRhsKPack());
  return {t.squeeze(multiply(b, left, right, t.whole(op.getC()), [](tile::MmaOp) {}))};
}

const Rule rules[] = {translateDot, translateScaledDot};

} // namespace
} // namespace heddle::tt
