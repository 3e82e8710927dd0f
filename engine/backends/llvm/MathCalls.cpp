#include "backends/llvm/Expansions.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// The C name, for doubles, of the function that computes an op. Empty if it needs none.
StringRef functionFor(Operation *op) {
  if (isa<arith::RemFOp>(op))
    return "fmod";
  if (isa<math::PowFOp>(op))
    return "pow";
  bool hasSameName =
      isa<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp, math::AtanOp, math::Atan2Op,
          math::AtanhOp, math::CbrtOp, math::CosOp, math::CoshOp, math::ErfOp, math::ErfcOp,
          math::ExpOp, math::Exp2Op, math::ExpM1Op, math::LogOp, math::Log10Op, math::Log1pOp,
          math::Log2Op, math::SinOp, math::SinhOp, math::TanOp, math::TanhOp>(op);
  return hasSameName ? op->getName().stripDialect() : "";
}

bool mayApproximate(Operation *op) {
  arith::FastMathFlagsAttr flags = cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  return flags && bitEnumContainsAll(flags.getValue(), arith::FastMathFlags::afn);
}

/// Builds an elementwise op's result from `scalar` of each of its operands' elements.
Value mapElements(Operation *op, PatternRewriter &rewriter,
                  function_ref<Value(ValueRange)> scalar) {
  auto type = dyn_cast<VectorType>(op->getResult(0).getType());
  if (!type)
    return scalar(op->getOperands());
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  SmallVector<Value> results;
  for (int64_t index = 0; index < type.getNumElements(); ++index) {
    SmallVector<Value> elements;
    for (Value operand : op->getOperands())
      elements.push_back(
          vector::ExtractOp::create(rewriter, op->getLoc(), operand, delinearize(index, strides)));
    results.push_back(scalar(elements));
  }
  return vector::FromElementsOp::create(rewriter, op->getLoc(), type, results);
}

class CallMathFunction : public RewritePattern {
public:
  CallMathFunction(MLIRContext *context, Math math)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context), math(math) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    StringRef name = functionFor(op);
    if (name.empty())
      return failure();
    Type type = getElementTypeOrSelf(op->getResult(0));
    if (type.getIntOrFloatBitWidth() < 32) {
      computeInF32(op, rewriter, llvm::IsaPred<FloatType>);
      return success();
    }
    if (math == Math::Native || (!type.isF32() && !type.isF64()))
      return failure();
    LLVM::LLVMFuncOp function = declare(op, name, type, rewriter);
    rewriter.replaceOp(op, mapElements(op, rewriter, [&](ValueRange operands) {
                         auto call =
                             LLVM::CallOp::create(rewriter, op->getLoc(), function, operands);
                         // A back end may have something faster for that.
                         if (mayApproximate(op))
                           call.setFastmathFlags(LLVM::FastmathFlags::afn);
                         return call.getResult();
                       }));
    return success();
  }

private:
  LLVM::LLVMFuncOp declare(Operation *op, StringRef name, Type type, OpBuilder &builder) const {
    // Neither spelling can clash with a user's own @exp. libclc's is OpenCL's mangling.
    std::string symbol = math == Math::Libm
                             ? ("libm." + name + (type.isF32() ? "f" : "")).str()
                             : ("_Z" + Twine(name.size()) + name).str() +
                                   std::string(op->getNumOperands(), type.isF32() ? 'f' : 'd');
    Operation *module = SymbolTable::getNearestSymbolTable(op);
    if (Operation *known = SymbolTable::lookupSymbolIn(module, symbol))
      return cast<LLVM::LLVMFuncOp>(known);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&module->getRegion(0).front());
    SmallVector<Type> parameters(op->getNumOperands(), type);
    return LLVM::LLVMFuncOp::create(builder, op->getLoc(), symbol,
                                    LLVM::LLVMFunctionType::get(type, parameters));
  }

  Math math;
};

LogicalResult splitSincos(math::SincosOp op, PatternRewriter &rewriter) {
  Value sine = math::SinOp::create(rewriter, op.getLoc(), op.getOperand());
  Value cosine = math::CosOp::create(rewriter, op.getLoc(), op.getOperand());
  rewriter.replaceOp(op, {sine, cosine});
  return success();
}

LogicalResult expandClamp(math::ClampFOp op, PatternRewriter &rewriter) {
  Value low = arith::MaximumFOp::create(rewriter, op.getLoc(), op.getValue(), op.getMin());
  rewriter.replaceOpWithNewOp<arith::MinimumFOp>(op, low, op.getMax());
  return success();
}

template <typename Op>
LogicalResult classifyByComparing(Op op, PatternRewriter &rewriter) {
  using enum arith::CmpFPredicate;
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type type = op.getOperand().getType();
  const llvm::fltSemantics &format =
      cast<FloatType>(getElementTypeOrSelf(type)).getFloatSemantics();
  Value magnitude = math::AbsFOp::create(b, op.getOperand());
  auto is = [&](arith::CmpFPredicate predicate, const APFloat &bound) -> Value {
    return arith::CmpFOp::create(b, predicate, magnitude,
                                 createScalarOrSplatConstant(b, b.getLoc(), type, bound));
  };
  Value result = is(isa<math::IsNaNOp>(op)   ? UNO
                    : isa<math::IsInfOp>(op) ? OGT
                                             : OLE,
                    APFloat::getLargest(format));
  if (isa<math::IsNormalOp>(op))
    result = arith::AndIOp::create(b, result, is(OGE, APFloat::getSmallestNormalized(format)));
  rewriter.replaceOp(op, result);
  return success();
}

/// base to the power of `exponent`, which is taken as unsigned, by repeated squaring.
template <typename Multiply>
Value power(OpBuilder &builder, Location place, Value base, Value exponent) {
  Type exponentType = exponent.getType();
  Value zero = arith::ConstantOp::create(builder, place, builder.getZeroAttr(exponentType));
  Value one = arith::ConstantOp::create(builder, place, builder.getOneAttr(exponentType));
  Value unit = arith::ConstantOp::create(builder, place, builder.getOneAttr(base.getType()));
  SmallVector<Value> start = {unit, base, exponent};
  auto isSet = [&](OpBuilder &body, Value bits) {
    return arith::CmpIOp::create(body, place, arith::CmpIPredicate::ne, bits, zero);
  };
  auto loop = scf::WhileOp::create(
      builder, place, ValueRange(start).getTypes(), start,
      [&](OpBuilder &body, Location, ValueRange state) {
        scf::ConditionOp::create(body, place, isSet(body, state[2]), state);
      },
      [&](OpBuilder &body, Location, ValueRange state) {
        Value isOdd = isSet(body, arith::AndIOp::create(body, place, state[2], one));
        Value product = Multiply::create(body, place, state[0], state[1]);
        Value next = arith::SelectOp::create(body, place, isOdd, product, state[0]);
        Value square = Multiply::create(body, place, state[1], state[1]);
        Value half = arith::ShRUIOp::create(body, place, state[2], one);
        scf::YieldOp::create(body, place, ValueRange{next, square, half});
      });
  return loop.getResult(0);
}

/// For a negative exponent this is 1 / base^-exponent, in the base's own arithmetic.
template <typename Op, typename Multiply>
LogicalResult expandIntegerPower(Op op, PatternRewriter &rewriter) {
  Location place = op.getLoc();
  auto constant = [&](TypedAttr value) -> Value {
    return arith::ConstantOp::create(rewriter, place, value);
  };
  rewriter.replaceOp(
      op, mapElements(op, rewriter, [&](ValueRange operands) -> Value {
        Value base = operands[0], exponent = operands[1];
        Value one = constant(rewriter.getOneAttr(base.getType()));
        Value whole =
            power<Multiply>(rewriter, place, base, math::AbsIOp::create(rewriter, place, exponent));
        Value inverse;
        if (isa<FloatType>(base.getType())) {
          inverse = arith::DivFOp::create(rewriter, place, one, whole);
        } else {
          Value isUnit = arith::CmpIOp::create(rewriter, place, arith::CmpIPredicate::eq,
                                               math::AbsIOp::create(rewriter, place, base), one);
          inverse = arith::SelectOp::create(rewriter, place, isUnit, whole,
                                            constant(rewriter.getZeroAttr(base.getType())));
        }
        Value isNegative =
            arith::CmpIOp::create(rewriter, place, arith::CmpIPredicate::slt, exponent,
                                  constant(rewriter.getZeroAttr(exponent.getType())));
        return arith::SelectOp::create(rewriter, place, isNegative, inverse, whole);
      }));
  return success();
}

} // namespace

void populateMathCallPatterns(RewritePatternSet &patterns, Math math) {
  patterns.add<CallMathFunction>(patterns.getContext(), math);
  patterns.add(splitSincos).add(expandClamp);
  // Ahead of widening, after which every small float but zero is normal.
  patterns.add(classifyByComparing<math::IsNormalOp>, /*benefit=*/2);
  patterns.add(classifyByComparing<math::IsNaNOp>).add(classifyByComparing<math::IsInfOp>);
  patterns.add(classifyByComparing<math::IsFiniteOp>);
  patterns.add(expandIntegerPower<math::IPowIOp, arith::MulIOp>);
  patterns.add(expandIntegerPower<math::FPowIOp, arith::MulFOp>);
}

} // namespace heddle
