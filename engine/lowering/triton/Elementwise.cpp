// The ops that work on each element alone, with Triton's numerics.
#include "lowering/triton/Translator.h"

#include "hardware/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace heddle::tt {
namespace {

/// Triton takes the hardware's exp, and on NVIDIA its division. It fuses multiplications with
/// additions unless told not to.
void relax(Operation *op, const Translator &t) {
  using enum arith::FastMathFlags;
  auto floats = dyn_cast<arith::ArithFastMathInterface>(op);
  bool fuses = isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) &&
               !t.kernel->getParentOp()->hasAttr("heddle.no_fp_fusion");
  bool isRough =
      isa<math::ExpOp, math::Exp2Op>(op) || (isa<arith::DivFOp>(op) && t.target.isNvidia());
  if (fuses || (isRough && getElementTypeOrSelf(op->getResult(0)).isF32()))
    op->setAttr(floats.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op->getContext(), fuses ? contract : afn));
}

Parts translateConstant(arith::ConstantOp op, Translator &t) {
  auto elements = dyn_cast<DenseElementsAttr>(op.getValue());
  auto type = dyn_cast<ShapedType>(t.typeOf(op));
  if (isa<ShapedType>(op.getType()) && !elements)
    return t.refuse("a constant tensor has to list its elements");
  return {arith::ConstantOp::create(t.b, !elements ? op.getValue()
                                         : type    ? elements.reshape(type)
                                                   : elements.getSplatValue<TypedAttr>())};
}

Parts translateSelect(arith::SelectOp op, Translator &t) {
  Value condition = t[op.getCondition()];
  if (Value scalar = uniformOf(t.b, condition))
    condition = scalar;
  Parts parts;
  for (auto [then, otherwise] :
       llvm::zip(t.partsOf(op.getTrueValue()), t.partsOf(op.getFalseValue()))) {
    if (then != otherwise && isa<MemRefType>(then.getType()) &&
        isa<TensorType>(condition.getType()))
      return t.refuse("the pointers of one tensor have to point into one argument; load through "
                      "each with a mask, and choose between the values");
    parts.push_back(then == otherwise ? then : t.b.select(condition, then, otherwise));
  }
  return parts;
}

template <typename Max, typename Min>
Value clamp(KernelBuilder &b, Value value, Value least, Value most) {
  return b.make<Min>(b.make<Max>(value, least), most);
}

Parts translateClamp(ClampOp op, Translator &t) {
  auto *how = op.getPropagateNan() == Nans::_all ? clamp<arith::MaximumFOp, arith::MinimumFOp>
                                                 : clamp<arith::MaxNumFOp, arith::MinNumFOp>;
  return {how(t.b, t[op.getX()], t[op.getMin()], t[op.getMax()])};
}

/// Clears the bits of each f32 that the narrower format cannot hold. It then converts exactly.
Value cutTowardsZero(KernelBuilder &b, Value value, FloatType format) {
  Type type = value.getType(), words = tileType(tile::shapeOf(value), b.getI32Type());
  int precision = format.getFPMantissaWidth();
  Value mask = constantOf(b, words, -(1 << (24 - precision)));
  Value normal = b.make<arith::BitcastOp>(
      type, b.make<arith::AndIOp>(b.make<arith::BitcastOp>(words, value), mask));
  double least = std::ldexp(1, APFloat::semanticsMinExponent(format.getFloatSemantics()));
  Value step = constantOf(b, type, std::ldexp(least, 1 - precision));
  Value subnormal =
      b.make<arith::MulFOp>(b.make<math::TruncOp>(b.make<arith::DivFOp>(value, step)), step);
  Value isNormal = b.make<arith::CmpFOp>(arith::CmpFPredicate::OGE, b.make<math::AbsFOp>(value),
                                         constantOf(b, type, least));
  return b.select(isNormal, normal, subnormal);
}

Parts translateConversion(FpToFpOp op, Translator &t) {
  KernelBuilder &b = t.b;
  auto format = cast<FloatType>(getElementTypeOrSelf(op.getType()));
  Value value = t[op.getSource()];
  bool cuts = op.getRounding() == Rounding::_rtz;
  if (format.getWidth() > 8 && cuts &&
      getElementTypeOrSelf(value).getIntOrFloatBitWidth() > format.getWidth())
    return {arith::TruncFOp::create(
        b, t.typeOf(op), value,
        b.getAttr<arith::RoundingModeAttr>(arith::RoundingMode::toward_zero), nullptr)};
  if (format.getWidth() > 8)
    return {castFloats(b, value, format)};
  value = castFloats(b, value, b.getF32Type());
  double most = APFloat::getLargest(format.getFloatSemantics()).convertToDouble();
  value = clamp<arith::MaximumFOp, arith::MinimumFOp>(
      b, value, constantOf(b, value.getType(), -most), constantOf(b, value.getType(), most));
  return {castFloats(b, cuts ? cutTowardsZero(b, value, format) : value, format)};
}

template <typename Op, typename Plain>
Parts translateAs(Op op, Translator &t) {
  return {Plain::create(t.b, t.typeOf(op), t.partsOf(op->getOperands()))};
}

Parts translateApproxDiv(ApproxDivOp op, Translator &t) {
  Parts quotient = translateAs<ApproxDivOp, arith::DivFOp>(op, t);
  relax(quotient.front().getDefiningOp(), t);
  return quotient;
}

Parts translateMulHigh(MulHighOp op, Translator &t) {
  return {arith::MulUIExtendedOp::create(t.b, t[op.getX()], t[op.getY()]).getHigh()};
}

Parts translateAssembly(AssemblyOp op, Translator &t) {
  bool isForAmd = op.getConstraints().find_first_of("vsa") != StringRef::npos;
  if (isForAmd ? !t.target.isAmd() : !t.target.isNvidia())
    return t.refuse(Twine("this is inline assembly for ") + (isForAmd ? "AMD" : "NVIDIA") +
                    ", which cannot run on " + t.target.name);
  if (llvm::any_of(op->getOperandTypes(),
                   [](Type each) { return !getElementTypeOrSelf(each).isIntOrFloat(); }))
    return t.refuse("inline assembly takes only numbers, and no pointers");
  return translateElementwise(op, t);
}

Parts translateMap(MapOp op, Translator &t) {
  auto isNumber = [](Type each) { return getElementTypeOrSelf(each).isIntOrFloat(); };
  if (!llvm::all_of(op.getOperandTypes(), isNumber) || !llvm::all_of(op.getResultTypes(), isNumber))
    return t.refuse("map_elementwise takes and gives only numbers, and no pointers");
  auto map =
      MapOp::create(t.b, t.typesOf(op.getResultTypes()), t.partsOf(op.getSources()), op.getPack());
  t.translateRegion(op.getBody(), map.getBody(),
                    [&](Operation *, const Parts &results) { MapReturnOp::create(t.b, results); });
  return map.getResults();
}

const Rule rules[] = {translateConstant,  translateSelect,
                      translateClamp,     translateConversion,
                      translateMulHigh,   translateAssembly,
                      translateMap,       translateAs<PreciseDivOp, arith::DivFOp>,
                      translateApproxDiv, translateAs<PreciseSqrtOp, math::SqrtOp>};

} // namespace

Parts translateElementwise(Operation *op, Translator &t) {
  Parts operands = t.partsOf(op->getOperands());
  // What is the same for all elements stays a scalar, so that later passes see that it is.
  Parts scalars =
      llvm::map_to_vector<4>(operands, [&](Value each) { return uniformOf(t.b, each); });
  bool isUniform = !llvm::is_contained(scalars, nullptr) && !isa<AssemblyOp>(op);
  Operation *copy = t.b.insert(op->clone());
  copy->setLoc(t.b.getLoc());
  copy->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  copy->setOperands(isUniform ? scalars : operands);
  relax(copy, t);
  Parts results;
  for (Value result : copy->getResults()) {
    Extents shape = squeezed(shapeOf(result.getType()));
    result.setType(tileType(isUniform ? Extents() : shape, getElementTypeOrSelf(result)));
    results.push_back(reshaped(t.b, result, shape));
  }
  return results;
}

} // namespace heddle::tt
