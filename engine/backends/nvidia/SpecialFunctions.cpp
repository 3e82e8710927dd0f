// The polynomials are minimax fits, each within half an ulp on its interval.
#include "backends/nvidia/SpecialFunctions.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <numbers>

using namespace llvm;

namespace heddle {
namespace {

using std::numbers::ln2, std::numbers::log2e;

class Floats {
public:
  explicit Floats(IRBuilderBase &b) : b(b), isApproximate(b.getFastMathFlags().approxFunc()) {
    b.clearFastMathFlags();
  }

  Value *exp2(Value *x) {
    return unit(isApproximate ? Intrinsic::nvvm_ex2_approx_ftz : Intrinsic::nvvm_ex2_approx, x);
  }

  /// 2^t * 2^r, where t is x * log2(e) rounded and r is the small rest.
  Value *exp(Value *x) {
    double high = std::numbers::log2e_v<float>;
    Value *t = times(x, high);
    if (isApproximate)
      return exp2(t);
    Value *rest =
        b.CreateFMA(x, number(log2e - high), b.CreateFMA(x, number(high), b.CreateFNeg(t)));
    // Where t is infinite the rest is NaN, and this bound replaces it.
    rest = b.CreateMaxNum(b.CreateMinNum(rest, number(0.5)), number(-0.5));
    return b.CreateFMul(exp2(t), b.CreateFMA(rest, number(ln2), number(1)));
  }

  Value *log(Value *x) {
    if (isApproximate)
      return times(roughLog2(x), ln2);
    auto [exponent, rest] = splitLog(x);
    return ifPositiveAndFinite(x, b.CreateFMA(exponent, number(ln2), rest));
  }

  Value *log2(Value *x) {
    if (isApproximate)
      return roughLog2(x);
    auto [exponent, rest] = splitLog(x);
    return ifPositiveAndFinite(x, b.CreateFMA(rest, number(log2e), exponent));
  }

  /// log(1 + x) as rounded, and to first order what the rounding lost.
  Value *log1p(Value *x) {
    Value *sum = b.CreateFAdd(x, number(1));
    Value *lost = b.CreateFSub(x, b.CreateFSub(sum, number(1)));
    auto [exponent, rest] = splitLog(sum);
    rest = b.CreateFMA(lost, unit(Intrinsic::nvvm_rcp_approx_ftz_f, sum), rest);
    return b.CreateSelect(b.CreateFCmpOEQ(sum, number(1)), x,
                          ifPositiveAndFinite(sum, b.CreateFMA(exponent, number(ln2), rest)));
  }

  Value *tanh(Value *x) {
    if (isApproximate)
      return b.CreateUnaryIntrinsic(Intrinsic::tanh, x, FastMathFlags::getFast());
    Value *size = b.CreateUnaryIntrinsic(Intrinsic::fabs, x), *square = b.CreateFMul(x, x);
    Value *bend =
        polynomial(square, {-0.0051550763, 0.020111624, -0.053566977, 0.13329244, -0.33333197});
    Value *near = b.CreateFMA(b.CreateFMul(bend, square), size, size);
    Value *power = unit(Intrinsic::nvvm_ex2_approx_ftz, times(size, 2 * log2e));
    Value *inverse = unit(Intrinsic::nvvm_rcp_approx_ftz_f, b.CreateFAdd(power, number(1)));
    Value *far = b.CreateFMA(inverse, number(-2), number(1));
    return b.CreateCopySign(b.CreateSelect(b.CreateFCmpOGE(size, number(0.7)), far, near), x);
  }

  /// From 1 on, the polynomial is of log2(1 - erf(x)). From 4 on, the result rounds to 1.
  Value *erf(Value *x) {
    Value *size = b.CreateUnaryIntrinsic(Intrinsic::fabs, x);
    Value *bend =
        polynomial(b.CreateFMul(x, x), {7.853745e-05, -0.00080101617, 0.0051883245, -0.026853811,
                                        0.112835854, -0.37612626, 0.12837917});
    Value *beyond = b.CreateFSub(b.CreateMinNum(size, number(4)), number(1));
    Value *exponent = polynomial(beyond, {0.00021742088, -0.0024461893, 0.01402426, -0.059737056,
                                          -1.2163937, -3.807222, -2.6684167});
    Value *far = b.CreateFSub(number(1), unit(Intrinsic::nvvm_ex2_approx_ftz, exponent));
    return b.CreateCopySign(
        b.CreateSelect(b.CreateFCmpOGE(size, number(1)), far, b.CreateFMA(bend, size, size)), x);
  }

  Value *sin(Value *x) {
    return isApproximate ? unit(Intrinsic::nvvm_sin_approx_ftz_f, x) : nullptr;
  }
  Value *cos(Value *x) {
    return isApproximate ? unit(Intrinsic::nvvm_cos_approx_ftz_f, x) : nullptr;
  }

private:
  Value *number(double value) { return ConstantFP::get(b.getFloatTy(), value); }
  Value *times(Value *x, double factor) { return b.CreateFMul(x, number(factor)); }
  Value *unit(Intrinsic::ID id, Value *x) { return b.CreateIntrinsic(x->getType(), id, {x}); }
  Value *roughLog2(Value *x) { return unit(Intrinsic::nvvm_lg2_approx_ftz_f, x); }
  Value *bitsOf(Value *x) { return b.CreateBitCast(x, b.getInt32Ty()); }

  /// The highest power comes first.
  Value *polynomial(Value *x, ArrayRef<double> coefficients) {
    Value *sum = number(coefficients.front());
    for (double coefficient : coefficients.drop_front())
      sum = b.CreateFMA(sum, x, number(coefficient));
    return sum;
  }

  /// e and log(m), where x = 2^e * m and m is between the roots of 1/2 and 2.
  std::pair<Value *, Value *> splitLog(Value *x) {
    constexpr uint32_t kRootOfHalf = 0x3F3504F3, kSignAndExponent = 0xFF800000;
    Value *isSubnormal = b.CreateFCmpOLT(x, number(0x1p-126));
    Value *bits = bitsOf(b.CreateSelect(isSubnormal, times(x, 0x1p23), x));
    Value *shifted = b.CreateAnd(b.CreateSub(bits, b.getInt32(kRootOfHalf)), kSignAndExponent);
    Value *f = b.CreateFSub(b.CreateBitCast(b.CreateSub(bits, shifted), x->getType()), number(1));
    Value *exponent = b.CreateFMA(b.CreateSIToFP(shifted, x->getType()), number(0x1p-23),
                                  b.CreateSelect(isSubnormal, number(-23), number(0)));
    Value *bend = polynomial(f, {0.087326035, -0.14307065, 0.14918488, -0.1657059, 0.19962038,
                                 -0.25001752, 0.3333395, -0.4999999});
    return {exponent, b.CreateFMA(b.CreateFMul(bend, f), f, f)};
  }

  /// For all else, the unit's own logarithm is exact: an infinity or a NaN.
  Value *ifPositiveAndFinite(Value *x, Value *usual) {
    constexpr uint32_t kLargest = 0x7F7FFFFF;
    Value *isUsual = b.CreateICmpULT(b.CreateSub(bitsOf(x), b.getInt32(1)), b.getInt32(kLargest));
    return b.CreateSelect(isUsual, usual, unit(Intrinsic::nvvm_lg2_approx_f, x));
  }

  IRBuilderBase &b;
  bool isApproximate;
};

/// LLVM would take div.approx, whose quotient is 0 for a divisor over 2^126. div.full is good to
/// 2 ulp everywhere.
void divideInFullRange(Instruction &division) {
  if (division.getOpcode() != Instruction::FDiv || !division.hasApproxFunc() ||
      division.hasAllowReciprocal() || !division.getType()->getScalarType()->isFloatTy())
    return;
  IRBuilder<> b(&division);
  auto divide = [&](Value *x, Value *y) {
    return b.CreateIntrinsic(Intrinsic::nvvm_div_full, {x, y});
  };
  Value *x = division.getOperand(0), *y = division.getOperand(1);
  auto *vector = dyn_cast<FixedVectorType>(division.getType());
  Value *result = vector ? x : divide(x, y);
  for (unsigned at = 0; vector && at < vector->getNumElements(); ++at) {
    Value *dividend = b.CreateExtractElement(x, at);
    result = b.CreateInsertElement(result, divide(dividend, b.CreateExtractElement(y, at)), at);
  }
  division.replaceAllUsesWith(result);
  division.eraseFromParent();
}

} // namespace

void useSpecialFunctionUnit(GpuCode &code) {
  const std::pair<StringRef, Value *(Floats::*)(Value *)> functions[] = {
      {"exp", &Floats::exp},   {"exp2", &Floats::exp2},   {"log", &Floats::log},
      {"log2", &Floats::log2}, {"log1p", &Floats::log1p}, {"tanh", &Floats::tanh},
      {"erf", &Floats::erf},   {"sin", &Floats::sin},     {"cos", &Floats::cos}};
  for (auto [name, build] : functions)
    code.replaceMath(name, [&](IRBuilderBase &b, Value *x) { return (Floats(b).*build)(x); });
  for (Function &function : code.module())
    for (Instruction &instruction : make_early_inc_range(instructions(function)))
      divideInFullRange(instruction);
}

} // namespace heddle
