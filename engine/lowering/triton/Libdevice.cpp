// The functions of libdevice and OCML, as ops that every target has.
#include "lowering/triton/Translator.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace heddle::tt {
namespace {

/// These are named as in the math dialect.
constexpr StringLiteral kMathOps[] = {
    "acos",     "acosh",    "asin",  "asinh", "atan", "atan2", "atanh", "cbrt",  "ceil",
    "copysign", "cos",      "cosh",  "erf",   "erfc", "exp",   "exp2",  "expm1", "floor",
    "fma",      "isfinite", "isinf", "isnan", "log",  "log10", "log1p", "log2",  "round",
    "rsqrt",    "sin",      "sinh",  "sqrt",  "tan",  "tanh",  "trunc"};

/// One op each, whose result may then need converting.
const llvm::StringMap<StringRef> kOtherOps = {{"abs", "math.absi"},
                                              {"iabs", "math.absi"},
                                              {"llabs", "math.absi"},
                                              {"fabs", "math.absf"},
                                              {"pow", "math.powf"},
                                              {"powi", "math.fpowi"},
                                              {"pown", "math.fpowi"},
                                              {"fmod", "arith.remf"},
                                              {"rint", "math.roundeven"},
                                              {"nearbyint", "math.roundeven"},
                                              {"llrint", "math.roundeven"},
                                              {"llround", "math.round"},
                                              {"finite", "math.isfinite"},
                                              {"clz", "math.ctlz"},
                                              {"popc", "math.ctpop"},
                                              {"popcount", "math.ctpop"},
                                              {"fdivide", "arith.divf"},
                                              {"fadd_rn", "arith.addf"},
                                              {"dadd_rn", "arith.addf"},
                                              {"fsub_rn", "arith.subf"},
                                              {"dsub_rn", "arith.subf"},
                                              {"fmul_rn", "arith.mulf"},
                                              {"dmul_rn", "arith.mulf"},
                                              {"fdiv_rn", "arith.divf"},
                                              {"ddiv_rn", "arith.divf"},
                                              {"fsqrt_rn", "math.sqrt"},
                                              {"dsqrt_rn", "math.sqrt"},
                                              {"frsqrt_rn", "math.rsqrt"},
                                              {"fmaf_rn", "math.fma"},
                                              {"fma_rn", "math.fma"},
                                              {"float2int_rn", "math.roundeven"},
                                              {"float2int_rz", "math.trunc"},
                                              {"float2int_rd", "math.floor"},
                                              {"float2int_ru", "math.ceil"}};

/// A call, whose arguments are x and y.
struct Call {
  Value number(double value) const { return constantOf(b, x.getType(), value); }
  Value times(double factor) const { return b.make<arith::MulFOp>(x, number(factor)); }

  KernelBuilder &b;
  Value x, y;
  Type result;
};

Value signBit(Call c) {
  Type bits = c.b.getIntegerType(getElementTypeOrSelf(c.x).getIntOrFloatBitWidth());
  Value word = c.b.make<arith::BitcastOp>(tileType(tile::shapeOf(c.x), bits), c.x);
  return c.b.make<arith::CmpIOp>(arith::CmpIPredicate::slt, word, c.b.zero(word.getType()));
}

Value sameBits(Call c) { return c.b.make<arith::BitcastOp>(c.result, c.x); }
Value reciprocal(Call c) { return c.b.make<arith::DivFOp>(c.number(1), c.x); }

/// In two halves, so that neither power of two overflows where the result does not.
Value scale(Call c) {
  KernelBuilder &b = c.b;
  Value half = b.make<arith::DivSIOp>(c.y, constantOf(b, c.y.getType(), 2)), result = c.x;
  for (Value part : {half, b.make<arith::SubIOp>(c.y, half)}) {
    Value exponent = b.make<arith::SIToFPOp>(c.result, part);
    result = b.make<arith::MulFOp>(result, b.make<math::PowFOp>(c.number(2), exponent));
  }
  return result;
}

/// The larger is taken out first, so that its square cannot overflow.
Value hypotenuse(Call c) {
  KernelBuilder &b = c.b;
  Value x = b.make<math::AbsFOp>(c.x), y = b.make<math::AbsFOp>(c.y);
  Value large = b.make<arith::MaximumFOp>(x, y), small = b.make<arith::MinimumFOp>(x, y);
  Value ratio = b.make<arith::MinNumFOp>(b.make<arith::DivFOp>(small, large), c.number(1));
  return b.make<arith::MulFOp>(
      large, b.make<math::SqrtOp>(b.make<math::FmaOp>(ratio, ratio, c.number(1))));
}

Value firstSetBit(Call c) {
  Value position = c.b.make<arith::AddIOp>(c.b.make<math::CountTrailingZerosOp>(c.x), c.number(1));
  Value isZero = c.b.make<arith::CmpIOp>(arith::CmpIPredicate::eq, c.x, c.number(0));
  return c.b.select(isZero, c.x, position);
}

template <typename Op>
Value highHalf(Call c) {
  return Op::create(c.b, c.x, c.y).getHigh();
}

/// With the number of their arguments.
const llvm::StringMap<std::pair<size_t, Value (*)(Call)>> kFormulas = {
    {"signbit", {1, signBit}},
    {"ffs", {1, firstSetBit}},
    {"hypot", {2, hypotenuse}},
    {"ldexp", {2, scale}},
    {"scalbn", {2, scale}},
    {"frcp_rn", {1, reciprocal}},
    {"drcp_rn", {1, reciprocal}},
    {"float_as_int", {1, sameBits}},
    {"float_as_uint", {1, sameBits}},
    {"int_as_float", {1, sameBits}},
    {"uint_as_float", {1, sameBits}},
    {"double_as_longlong", {1, sameBits}},
    {"longlong_as_double", {1, sameBits}},
    {"mulhi", {2, highHalf<arith::MulSIExtendedOp>}},
    {"mul64hi", {2, highHalf<arith::MulSIExtendedOp>}},
    {"umulhi", {2, highHalf<arith::MulUIExtendedOp>}},
    {"umul64hi", {2, highHalf<arith::MulUIExtendedOp>}},
    {"exp10", {1, [](Call c) { return c.b.make<math::PowFOp>(c.number(10), c.x); }}},
    {"saturate",
     {1,
      [](Call c) {
        return c.b.make<arith::MinNumFOp>(c.b.make<arith::MaxNumFOp>(c.x, c.number(0)),
                                          c.number(1));
      }}},
    {"fdim",
     {2,
      [](Call c) {
        return c.b.make<arith::MaximumFOp>(c.b.make<arith::SubFOp>(c.x, c.y), c.number(0));
      }}},
    {"normcdf", {1, [](Call c) {
                   return c.b.make<arith::MulFOp>(
                       c.b.make<math::ErfcOp>(c.times(-std::numbers::sqrt2 / 2)), c.number(0.5));
                 }}}};

bool isKnown(StringRef name) {
  return llvm::is_contained(kMathOps, name) || kOtherOps.contains(name) || kFormulas.contains(name);
}

/// "tanh" for __nv_tanhf and for __ocml_tanh_f32. Empty if it is not known.
StringRef plainName(StringRef symbol) {
  if (symbol.consume_front("__ocml_") || symbol.consume_front("__ockl_"))
    symbol = symbol.rsplit('_').first;
  else if (!symbol.consume_front("__nv_") && !symbol.consume_front("__triton_hip_"))
    return "";
  symbol.consume_front("fast_");
  for (StringRef suffix : {"", "f", "d", "ll"})
    if (StringRef name = symbol; name.consume_back(suffix) && isKnown(name))
      return name;
  return "";
}

/// Out of range, NVIDIA's conversions give the nearest integer, and zero for a NaN.
Value saturatingInteger(KernelBuilder &b, Value real, Type type) {
  int width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  auto compare = [&](arith::CmpFPredicate how, double bound) {
    return b.make<arith::CmpFOp>(how, real, constantOf(b, real.getType(), bound));
  };
  double limit = std::ldexp(1, width - 1);
  Value least = constantOf(b, type, -limit),
        most = b.make<arith::XOrIOp>(least, constantOf(b, type, -1));
  Value result = b.select(compare(arith::CmpFPredicate::OGE, limit), most,
                          b.make<arith::FPToSIOp>(type, real));
  result = b.select(compare(arith::CmpFPredicate::OLT, -limit), least, result);
  return b.select(compare(arith::CmpFPredicate::UNO, 0), b.zero(type), result);
}

Parts translateExtern(ExternOp op, Translator &t) {
  KernelBuilder &b = t.b;
  StringRef name = plainName(op.getSymbol());
  Parts operands = t.partsOf(op.getSources());
  Type type = t.typeOf(op);
  auto formula = kFormulas.find(name);
  if (name.empty() || operands.empty() ||
      (formula != kFormulas.end() && formula->second.first != operands.size()))
    return t.refuse("Heddle does not have the external function '" + op.getSymbol() + "'");

  Value result;
  if (formula != kFormulas.end()) {
    result = formula->second.second({b, operands.front(), operands.back(), type});
  } else {
    OperationState state(b.getLoc(), kOtherOps.contains(name) ? kOtherOps.at(name).str()
                                                              : ("math." + name).str());
    state.addOperands(operands);
    state.addTypes(state.name.getStringRef().starts_with("math.is") ? maskFor(type)
                                                                    : operands[0].getType());
    if (op.getSymbol().contains("_fast_"))
      state.addAttribute("fastmath",
                         b.getAttr<arith::FastMathFlagsAttr>(arith::FastMathFlags::afn));
    result = b.create(state)->getResult(0);
  }
  Type element = getElementTypeOrSelf(result);
  if (result.getType() == type || !getElementTypeOrSelf(type).isInteger())
    return {result};
  return {element.isInteger(1)  ? b.make<arith::ExtUIOp>(type, result)
          : element.isInteger() ? castIntegers(b, result, getElementTypeOrSelf(type))
                                : saturatingInteger(b, result, type)};
}

const Rule rule = translateExtern;

} // namespace
} // namespace heddle::tt
