#include "backends/llvm/Expansions.h"
#include "backends/scalars/Arithmetic.h"
#include "backends/vulkan/Prepare.h"
#include "dialects/Diagnostics.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// GLSL's functions beyond these take 32 bits at most.
void refuseDoubleFunctions(gpu::GPUModuleOp kernels) {
  kernels.walk([](Operation *op) {
    if (isa<math::MathDialect>(op->getDialect()) &&
        getElementTypeOrSelf(op->getOperand(0)).isF64() &&
        !isa<math::AbsFOp, math::CeilOp, math::FloorOp, math::FmaOp, math::SqrtOp, math::RsqrtOp,
             math::CopySignOp, math::RoundOp, math::RoundEvenOp, math::TruncOp>(op))
      throw Error(Code::Unsupported,
                  ("target vulkan has no '" + op->getName().getStringRef() + "' for f64").str(),
                  sourceRange(op->getLoc()));
  });
}

/// Upstream's rewrites to SPIR-V lack these, or take only i32.
template <typename Op>
LogicalResult countBits(Op op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type type = op.getType();
  unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  auto constant = [&](const APInt &value) -> Value {
    TypedAttr element = b.getIntegerAttr(getElementTypeOrSelf(type), value);
    auto shaped = dyn_cast<ShapedType>(type);
    return arith::ConstantOp::create(b, shaped ? DenseElementsAttr::get(shaped, element) : element);
  };
  auto shifted = [&](Value value, unsigned by) -> Value {
    return arith::ShRUIOp::create(b, value, constant(APInt(width, by)));
  };
  Value bits = op.getOperand();
  Value allOnes = constant(APInt::getAllOnes(width));
  if (isa<math::CountLeadingZerosOp>(op)) {
    for (unsigned by = 1; by < width; by *= 2)
      bits = arith::OrIOp::create(b, bits, shifted(bits, by));
    bits = arith::XOrIOp::create(b, bits, allOnes);
  } else if (isa<math::CountTrailingZerosOp>(op)) {
    bits = arith::AndIOp::create(b, arith::XOrIOp::create(b, bits, allOnes),
                                 arith::AddIOp::create(b, bits, allOnes));
  }
  for (unsigned field = 1; field < width; field *= 2) {
    Value mask =
        constant(APInt::getSplat(llvm::PowerOf2Ceil(width), APInt::getLowBitsSet(2 * field, field))
                     .trunc(width));
    bits = arith::AddIOp::create(b, arith::AndIOp::create(b, bits, mask),
                                 arith::AndIOp::create(b, shifted(bits, field), mask));
  }
  rewriter.replaceOp(op, bits);
  return success();
}

LogicalResult expandTrunc(math::TruncOp op, PatternRewriter &rewriter) {
  Value magnitude = math::AbsFOp::create(rewriter, op.getLoc(), op.getOperand());
  rewriter.replaceOpWithNewOp<math::CopySignOp>(
      op, math::FloorOp::create(rewriter, op.getLoc(), magnitude), op.getOperand());
  return success();
}

/// Mesa's RoundEven takes an f64 of 1.5 to 1 on some processors.
LogicalResult expandDoubleRoundEven(math::RoundEvenOp op, PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op).isF64())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto constant = [&](double value) {
    return createScalarOrSplatConstant(b, b.getLoc(), op.getType(), APFloat(value));
  };
  auto floor = [&](Value value) -> Value { return math::FloorOp::create(b, value); };
  auto above = [&](arith::CmpFPredicate how, Value value, Value bound) -> Value {
    return arith::CmpFOp::create(b, how, value, bound);
  };
  Value size = math::AbsFOp::create(b, op.getOperand()), whole = floor(size), half = constant(0.5);
  Value fraction = arith::SubFOp::create(b, size, whole);
  Value halved = arith::MulFOp::create(b, whole, half);
  Value goesUp = arith::SelectOp::create(b, above(arith::CmpFPredicate::OGT, halved, floor(halved)),
                                         above(arith::CmpFPredicate::OGE, fraction, half),
                                         above(arith::CmpFPredicate::OGT, fraction, half));
  Value next = arith::AddFOp::create(b, whole, constant(1));
  rewriter.replaceOpWithNewOp<math::CopySignOp>(op, arith::SelectOp::create(b, goesUp, next, whole),
                                                op.getOperand());
  return success();
}

/// Upstream's own conversion of the index dialect divides negative numbers wrongly.
struct IndexAsArith : RewritePattern {
  explicit IndexAsArith(MLIRContext *context) : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!isa<index::IndexDialect>(op->getDialect()) || op->hasTrait<OpTrait::ConstantLike>())
      return failure();
    TypeSwitch<Operation *>(op)
        .Case([&](index::SizeOfOp) { rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op, 64); })
        .Case([&](index::CastSOp cast) {
          rewriter.replaceOpWithNewOp<arith::IndexCastOp>(op, cast.getType(), cast.getInput());
        })
        .Case([&](index::CastUOp cast) {
          rewriter.replaceOpWithNewOp<arith::IndexCastUIOp>(op, cast.getType(), cast.getInput());
        })
        .Case([&](index::CmpOp comparison) {
          rewriter.replaceOpWithNewOp<arith::CmpIOp>(
              op, *arith::symbolizeCmpIPredicate(stringifyEnum(comparison.getPred())),
              comparison.getLhs(), comparison.getRhs());
        })
        .Default([&](Operation *) {
          // The rest are binary, and arith's names only add an "i".
          StringAttr name = rewriter.getStringAttr("arith." + op->getName().stripDialect() + "i");
          rewriter.replaceOp(
              op, rewriter.create(op->getLoc(), name, op->getOperands(), op->getResultTypes()));
        });
    return success();
  }
};

/// Vulkan leaves the remainder of a negative number undefined, and upstream's way around that fails
/// for the least one.
LogicalResult expandRemainder(arith::RemSIOp op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value quotient = arith::DivSIOp::create(b, op.getLhs(), op.getRhs());
  rewriter.replaceOpWithNewOp<arith::SubIOp>(op, op.getLhs(),
                                             arith::MulIOp::create(b, quotient, op.getRhs()));
  return success();
}

/// SPIR-V leaves the behaviour undefined where a divisor is 0, as the padding of a tile is, or a
/// quotient overflows. These get the values that backends/llvm/Divisions.h gives them.
void defineDivision(Operation *op) {
  if (!isa<arith::DivSIOp, arith::DivUIOp, arith::RemUIOp>(op))
    return;
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  if (APInt known; matchPattern(divisor, m_ConstantInt(&known)) && known.isStrictlyPositive())
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(divisor.getType()));
  Value one = arith::ConstantOp::create(b, b.getOneAttr(divisor.getType()));
  auto where = [&](Value special, Value then, Value otherwise) -> Value {
    return arith::SelectOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, divisor, special), then, otherwise);
  };
  Value safe = where(zero, one, divisor);
  if (isa<arith::DivSIOp>(op)) {
    Value minusOne = arith::SubIOp::create(b, zero, one);
    safe = where(minusOne, one, safe);
    dividend = where(minusOne, arith::SubIOp::create(b, zero, dividend), dividend);
  }
  op->setOperands({dividend, safe});
}

/// Upstream lacks the two constant predicates, and NVIDIA's driver holds that a number equals
/// itself even if it is NaN.
LogicalResult compareByNanAlone(arith::CmpFOp op, PatternRewriter &rewriter) {
  using enum arith::CmpFPredicate;
  arith::CmpFPredicate predicate = op.getPredicate();
  bool isConstant = predicate == AlwaysTrue || predicate == AlwaysFalse;
  if (!isConstant && (op.getLhs() != op.getRhs() || predicate == ORD || predicate == UNO))
    return failure();
  auto holdsFor = [&](double x) {
    return arith::applyCmpPredicate(predicate, APFloat(x), APFloat(x));
  };
  bool forNumbers = holdsFor(0);
  if (forNumbers != holdsFor(NAN))
    rewriter.modifyOpInPlace(op, [&] { op.setPredicate(forNumbers ? ORD : UNO); });
  else
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(
        op, forNumbers ? rewriter.getOneAttr(op.getType()) : rewriter.getZeroAttr(op.getType()));
  return success();
}

LogicalResult runInOrder(scf::ForallOp loop, PatternRewriter &rewriter) {
  return scf::forallToForLoop(rewriter, loop);
}

/// The running results are carried through a nest of scf.for.
LogicalResult reduceInOrder(scf::ParallelOp loop, PatternRewriter &rewriter) {
  auto iterate = [&](OpBuilder &b, Location, ValueRange indices, ValueRange totals) {
    IRMapping copies;
    auto copyBody = [&](Block &body, ValueRange arguments) {
      copies.map(body.getArguments(), arguments);
      for (Operation &op : body.without_terminator())
        b.clone(op, copies);
      return llvm::map_to_vector(body.getTerminator()->getOperands(),
                                 [&](Value value) { return copies.lookupOrDefault(value); });
    };
    scf::ValueVector next;
    for (auto [reduction, total, value] : llvm::zip(loop.getBody()->getTerminator()->getRegions(),
                                                    totals, copyBody(*loop.getBody(), indices)))
      next.push_back(copyBody(reduction.front(), {total, value}).front());
    return next;
  };
  rewriter.replaceOp(loop, scf::buildLoopNest(rewriter, loop.getLoc(), loop.getLowerBound(),
                                              loop.getUpperBound(), loop.getStep(),
                                              loop.getInitVals(), iterate)
                               .results);
  return success();
}

} // namespace

void prepareArithmetic(gpu::GPUModuleOp kernels) {
  DiagnosticCollector diagnostics(kernels.getContext(), Code::Unsupported);
  kernels.walk([&](Operation *op) {
    for (Region &region : op->getRegions())
      if (!region.empty() && !region.hasOneBlock()) {
        ControlFlowToSCFTransformation lifting;
        DominanceInfo dominance;
        diagnostics.require(transformCFGToSCF(region, lifting, dominance));
      }
  });
  expandCoreOps(kernels, Math::Native);
  refuseDoubleFunctions(kernels);

  RewritePatternSet patterns(kernels.getContext());
  populateSpirvExpansionPatterns(patterns);
  // A driver may round either way, and NVIDIA's skips the rounding if the result is widened again.
  populateHalfRoundingPatterns(patterns);
  patterns.add<IndexAsArith>(kernels.getContext());
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  patterns.add(expandRemainder).add(compareByNanAlone);
  patterns.add(expandTrunc).add(expandDoubleRoundEven).add(runInOrder).add(reduceInOrder);
  patterns.add(countBits<math::CtPopOp>).add(countBits<math::CountLeadingZerosOp>);
  patterns.add(countBits<math::CountTrailingZerosOp>);
  math::populateExpansionPatterns(patterns, {"exp2", "round"});
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
    return llvm::is_contained({"math.atan", "math.atan2", "math.cbrt", "math.erf", "math.erfc",
                               "math.expm1", "math.log1p", "math.log", "math.log2", "math.tanh"},
                              name);
  });
  applyExpansions(kernels, std::move(patterns));
  kernels.walk(defineDivision);
}

} // namespace heddle
