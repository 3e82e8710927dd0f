// LLVM has no float types of 8 bits or fewer. Such values travel as integers, and one pair of
// conversions, steered by the format's few parameters, covers them all.
#include "backends/llvm/Expansions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpIPredicate;

namespace heddle {
namespace {

constexpr int kF32Mantissa = 23;
constexpr int kF32Bias = 127;
constexpr int64_t kF32Infinity = 0x7f800000;
constexpr int64_t kF32NaN = 0x7fc00000;

bool isSmallFloat(Type type) { return isa<FloatType>(type) && type.getIntOrFloatBitWidth() <= 8; }

/// E8M0 has neither sign nor mantissa, and upstream converts it.
bool isConvertedHere(Type type) { return isSmallFloat(type) && !isa<Float8E8M0FNUType>(type); }

struct Format {
  explicit Format(Type type) {
    const llvm::fltSemantics &semantics = cast<FloatType>(type).getFloatSemantics();
    width = type.getIntOrFloatBitWidth();
    mantissa = APFloat::semanticsPrecision(semantics) - 1;
    bias = 1 - APFloat::semanticsMinExponent(semantics);
    largest = APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue();
    hasInfinity = APFloat::semanticsHasInf(semantics);
    nan = APFloat::semanticsHasNaN(semantics)
              ? APFloat::getNaN(semantics).bitcastToAPInt().getZExtValue()
              : largest;
  }
  int64_t signBit() const { return int64_t(1) << (width - 1); }
  /// The FNUZ formats spend the code of -0 on NaN.
  bool hasNegativeZero() const { return nan != signBit(); }
  /// What to add to a shifted code to make it an f32's bits.
  int64_t rebias() const { return int64_t(kF32Bias - bias) << kF32Mantissa; }

  int width, mantissa, bias;
  int64_t largest, nan;
  bool hasInfinity;
};

/// Builds i32 and f32 arithmetic in the shape of one scalar or vector.
class BitBuilder {
public:
  BitBuilder(OpBuilder &builder, Location place, Type like)
      : i32(withElement(like, builder.getI32Type())), f32(withElement(like, builder.getF32Type())),
        builder(builder), place(place) {}

  template <typename Op, typename... Arguments>
  Value make(Arguments... arguments) {
    return Op::create(builder, place, arguments...);
  }
  template <typename Op>
  Value with(Value value, int64_t number) {
    return make<Op>(value, integer(number));
  }
  Value integer(int64_t number) { return splat(i32, builder.getI32IntegerAttr(int32_t(number))); }
  Value powerOfTwo(int exponent) {
    return splat(f32, builder.getF32FloatAttr(std::ldexp(1.0F, exponent)));
  }
  Value is(Value value, CmpIPredicate predicate, int64_t number) {
    return make<arith::CmpIOp>(predicate, value, integer(number));
  }
  Value select(Value condition, Value yes, Value no) {
    return make<arith::SelectOp>(condition, yes, no);
  }

  Type i32, f32;

private:
  Value splat(Type type, TypedAttr element) {
    auto shaped = dyn_cast<ShapedType>(type);
    return make<arith::ConstantOp>(shaped ? TypedAttr(DenseElementsAttr::get(shaped, element))
                                          : element);
  }

  OpBuilder &builder;
  Location place;
};

/// The f32 that a code, held in an i32, stands for.
Value decode(BitBuilder &b, const Format &format, Value code) {
  Value magnitude = b.with<arith::AndIOp>(code, format.signBit() - 1);
  Value normal = b.with<arith::AddIOp>(
      b.with<arith::ShLIOp>(magnitude, kF32Mantissa - format.mantissa), format.rebias());
  Value subnormal = b.make<arith::MulFOp>(b.make<arith::SIToFPOp>(b.f32, magnitude),
                                          b.powerOfTwo(1 - format.bias - format.mantissa));
  Value bits = b.select(b.is(magnitude, CmpIPredicate::ult, 1 << format.mantissa),
                        b.make<arith::BitcastOp>(b.i32, subnormal), normal);
  Value isNaN = format.hasNegativeZero() ? b.is(magnitude, CmpIPredicate::ugt, format.largest)
                                         : b.is(code, CmpIPredicate::eq, format.nan);
  bits = b.select(isNaN, b.integer(kF32NaN), bits);
  if (format.hasInfinity)
    bits = b.select(b.is(magnitude, CmpIPredicate::eq, format.largest + 1), b.integer(kF32Infinity),
                    bits);
  Value sign =
      b.with<arith::ShLIOp>(b.with<arith::AndIOp>(code, format.signBit()), 32 - format.width);
  return b.make<arith::BitcastOp>(b.f32, b.make<arith::OrIOp>(bits, sign));
}

/// The code, in an i32, nearest to an f32. Ties go to even, and overflow is as in APFloat.
Value encode(BitBuilder &b, const Format &format, Value value) {
  int dropped = kF32Mantissa - format.mantissa;
  Value bits = b.make<arith::BitcastOp>(b.i32, value);
  Value magnitude = b.with<arith::AndIOp>(bits, 0x7fffffff);
  Value lastKept = b.with<arith::AndIOp>(b.with<arith::ShRUIOp>(magnitude, dropped), 1);
  Value nudged = b.with<arith::AddIOp>(b.make<arith::AddIOp>(magnitude, lastKept),
                                       (1 << (dropped - 1)) - 1 - format.rebias());
  // Adding a float whose last place is the smallest subnormal makes the adder do the rounding.
  Value ruler = b.powerOfTwo(1 - format.bias + dropped);
  Value measured = b.make<arith::AddFOp>(b.make<arith::BitcastOp>(b.f32, magnitude), ruler);
  Value subnormal =
      b.with<arith::AndIOp>(b.make<arith::BitcastOp>(b.i32, measured), format.signBit() - 1);
  Value code = b.select(b.is(magnitude, CmpIPredicate::ult, format.rebias() + (1 << kF32Mantissa)),
                        subnormal, b.with<arith::ShRUIOp>(nudged, dropped));
  code = b.select(b.is(code, CmpIPredicate::ugt, format.largest),
                  b.integer(format.hasInfinity ? format.largest + 1 : format.nan), code);
  code = b.select(b.is(magnitude, CmpIPredicate::ugt, kF32Infinity), b.integer(format.nan), code);
  Value sign = b.with<arith::ShLIOp>(b.with<arith::ShRUIOp>(bits, 31), format.width - 1);
  if (!format.hasNegativeZero())
    sign = b.select(b.is(code, CmpIPredicate::eq, 0), b.integer(0), sign);
  return b.make<arith::OrIOp>(code, sign);
}

/// Narrows an f64 so that a second rounding gives what one rounding of the original would.
Value roundToOddF32(BitBuilder &b, Value wide) {
  Value nearest = b.make<arith::TruncFOp>(b.f32, wide);
  Value back = b.make<math::AbsFOp>(b.make<arith::ExtFOp>(wide.getType(), nearest));
  auto oneIf = [&](arith::CmpFPredicate predicate) {
    Value holds = b.make<arith::CmpFOp>(predicate, back, b.make<math::AbsFOp>(wide));
    return b.make<arith::ExtUIOp>(b.i32, holds);
  };
  Value towardZero = b.make<arith::SubIOp>(b.make<arith::BitcastOp>(b.i32, nearest),
                                           oneIf(arith::CmpFPredicate::OGT));
  return b.make<arith::BitcastOp>(
      b.f32, b.make<arith::OrIOp>(towardZero, oneIf(arith::CmpFPredicate::ONE)));
}

LogicalResult expandExtension(arith::ExtFOp op, PatternRewriter &rewriter) {
  Type from = getElementTypeOrSelf(op.getIn());
  if (!isConvertedHere(from))
    return failure();
  Format format(from);
  BitBuilder b(rewriter, op.getLoc(), op.getType());
  Type codeType = withElement(op.getType(), rewriter.getIntegerType(format.width));
  Value code = b.make<arith::ExtUIOp>(b.i32, b.make<arith::BitcastOp>(codeType, op.getIn()));
  Value value = decode(b, format, code);
  unsigned width = getElementTypeOrSelf(op.getType()).getIntOrFloatBitWidth();
  if (width != 32)
    value = width < 32 ? b.make<arith::TruncFOp>(op.getType(), value)
                       : b.make<arith::ExtFOp>(op.getType(), value);
  rewriter.replaceOp(op, value);
  return success();
}

bool isHalf(Type type) { return type.isF16(); }

template <bool (*isWanted)(Type)>
LogicalResult expandTruncation(arith::TruncFOp op, PatternRewriter &rewriter) {
  Type to = getElementTypeOrSelf(op.getType());
  auto nearest = arith::RoundingMode::to_nearest_even;
  if (!isWanted(to) || op.getRoundingmode().value_or(nearest) != nearest)
    return failure();
  Format format(to);
  BitBuilder b(rewriter, op.getLoc(), op.getType());
  Value value = op.getIn();
  unsigned width = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  if (width != 32)
    value = width < 32 ? b.make<arith::ExtFOp>(b.f32, value) : roundToOddF32(b, value);
  Type codeType = withElement(op.getType(), rewriter.getIntegerType(format.width));
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(
      op, op.getType(), b.make<arith::TruncIOp>(codeType, encode(b, format, value)));
  return success();
}

struct WidenArithmetic : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    auto holdsSmallFloats = [](Type type) { return isSmallFloat(getElementTypeOrSelf(type)); };
    if (isa<arith::ExtFOp, arith::TruncFOp, arith::BitcastOp, arith::SelectOp>(op) ||
        (llvm::none_of(op->getOperandTypes(), holdsSmallFloats) &&
         llvm::none_of(op->getResultTypes(), holdsSmallFloats)))
      return failure();
    computeInF32(op, rewriter, isSmallFloat);
    return success();
  }
};

struct WidenBfloat : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    auto isBfloat = [](Type type) { return getElementTypeOrSelf(type).isBF16(); };
    bool converts = isa<arith::ExtFOp, arith::TruncFOp>(op);
    auto isF32 = [](Type type) { return getElementTypeOrSelf(type).isF32(); };
    SmallVector<Type> types(op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    if (isa<arith::BitcastOp, arith::SelectOp>(op) || llvm::none_of(types, isBfloat) ||
        (converts && llvm::any_of(types, isF32)))
      return failure();
    if (isa<arith::TruncFOp>(op)) {
      BitBuilder b(rewriter, op->getLoc(), types.back());
      rewriter.replaceOpWithNewOp<arith::TruncFOp>(op, types.back(),
                                                   roundToOddF32(b, op->getOperand(0)));
    } else {
      computeInF32(op, rewriter, isBfloat);
    }
    return success();
  }
};

} // namespace

Type withElement(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

void computeInF32(Operation *op, PatternRewriter &rewriter, function_ref<bool(Type)> isNarrow) {
  auto widen = [&](Type type) {
    return isNarrow(getElementTypeOrSelf(type)) ? withElement(type, rewriter.getF32Type()) : type;
  };
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands)
    if (Type wide = widen(operand.getType()); wide != operand.getType())
      operand = arith::ExtFOp::create(rewriter, op->getLoc(), wide, operand);
  Operation *widened =
      rewriter.create(op->getLoc(), op->getName().getIdentifier(), operands,
                      llvm::map_to_vector(op->getResultTypes(), widen), op->getAttrs());
  SmallVector<Value> results(widened->getResults());
  for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
    if (result.getType() != type)
      result = arith::TruncFOp::create(rewriter, op->getLoc(), type, result);
  rewriter.replaceOp(op, results);
}

void populateSmallFloatPatterns(RewritePatternSet &patterns) {
  patterns.add(expandExtension)
      .add(expandTruncation<isConvertedHere>)
      .add<WidenArithmetic>(patterns.getContext());
}

void populateHalfRoundingPatterns(RewritePatternSet &patterns) {
  patterns.add(expandTruncation<isHalf>);
}

void populateBfloatPatterns(RewritePatternSet &patterns) {
  arith::populateExpandBFloat16Patterns(patterns);
  patterns.add<WidenBfloat>(patterns.getContext());
}

} // namespace heddle
