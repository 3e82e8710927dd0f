// To LLVM a rounding mode says what the program has set the hardware to, and changes nothing. So
// arith.truncf rounds to nearest, and then steps to the neighbour if its mode wants that one.
#include "backends/llvm/Expansions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::RoundingMode;

namespace heddle {
namespace {

LogicalResult roundAndCorrect(arith::TruncFOp op, PatternRewriter &rewriter) {
  auto format = cast<FloatType>(getElementTypeOrSelf(op.getType()));
  std::optional<RoundingMode> mode = op.getRoundingmode();
  // A step past the largest number has to land somewhere.
  if (!mode || !APFloat::semanticsHasInf(format.getFloatSemantics()))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value exact = op.getIn();
  Value nearest = arith::TruncFOp::create(b, op.getType(), exact);
  if (mode == RoundingMode::to_nearest_even) {
    rewriter.replaceOp(op, nearest);
    return success();
  }

  Type codeType = withElement(op.getType(), b.getIntegerType(format.getWidth()));
  Value code = arith::BitcastOp::create(b, codeType, nearest);
  Value size = math::AbsFOp::create(b, exact);
  auto sizeOf = [&](Value narrowCode) -> Value {
    Value narrow = arith::BitcastOp::create(b, op.getType(), narrowCode);
    return math::AbsFOp::create(b, arith::ExtFOp::create(b, exact.getType(), narrow));
  };
  auto oneIf = [&](CmpFPredicate predicate) -> Value {
    return arith::ExtUIOp::create(b, codeType,
                                  arith::CmpFOp::create(b, predicate, sizeOf(code), size));
  };
  // The codes of one sign are in order of size.
  Value inner = arith::SubIOp::create(b, code, oneIf(CmpFPredicate::OGT));
  Value outer = arith::AddIOp::create(b, code, oneIf(CmpFPredicate::OLT));
  auto outerIf = [&](CmpFPredicate predicate, Value left, Value right, Value otherwise) {
    return arith::SelectOp::create(b, arith::CmpFOp::create(b, predicate, left, right), outer,
                                   otherwise);
  };
  Value chosen = inner;
  if (mode == RoundingMode::to_nearest_away) {
    Value below = arith::SubFOp::create(b, size, sizeOf(inner));
    chosen =
        outerIf(CmpFPredicate::OEQ, below, arith::SubFOp::create(b, sizeOf(outer), size), code);
  } else if (mode != RoundingMode::toward_zero) {
    chosen = outerIf(mode == RoundingMode::upward ? CmpFPredicate::OEQ : CmpFPredicate::ONE, exact,
                     size, inner);
  }
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, op.getType(), chosen);
  return success();
}

} // namespace

void populateRoundingModePatterns(RewritePatternSet &patterns) { patterns.add(roundAndCorrect); }

} // namespace heddle
