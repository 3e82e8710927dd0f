#include "backends/scalars/Arithmetic.h"

#include "backends/llvm/Expansions.h"
#include "backends/scalars/VectorOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle {
namespace {

LogicalResult unrollReduction(vector::ReductionOp op, PatternRewriter &rewriter) {
  Value total = op.getAcc();
  for (Value element :
       vector::ToElementsOp::create(rewriter, op.getLoc(), op.getVector()).getElements())
    total = total ? vector::makeArithReduction(rewriter, op.getLoc(), op.getKind(), total, element)
                  : element;
  rewriter.replaceOp(op, total);
  return success();
}

/// SPIR-V's own drop a NaN, and leave the order of the two zeros open.
template <typename Op, arith::CmpFPredicate wins, typename MergeSigns>
LogicalResult expandExtremum(Op op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value left = op.getLhs(), right = op.getRhs();
  auto when = [&](arith::CmpFPredicate predicate, Value then, Value otherwise) -> Value {
    return arith::SelectOp::create(b, arith::CmpFOp::create(b, predicate, left, right), then,
                                   otherwise);
  };
  Type bits = withElement(op.getType(), b.getIntegerType(widthOf(op.getType())));
  Value leftBits = arith::BitcastOp::create(b, bits, left);
  Value merged = MergeSigns::create(b, leftBits, arith::BitcastOp::create(b, bits, right));
  Value ordered = when(wins, left, right);
  ordered =
      when(arith::CmpFPredicate::OEQ, arith::BitcastOp::create(b, op.getType(), merged), ordered);
  rewriter.replaceOp(
      op, when(arith::CmpFPredicate::UNO, arith::AddFOp::create(b, left, right), ordered));
  return success();
}

Value splat(ImplicitLocOpBuilder &b, Type type, double value) {
  FloatAttr element = b.getFloatAttr(getElementTypeOrSelf(type), value);
  return createScalarOrSplatConstant(b, b.getLoc(), type, element.getValue());
}

/// As a signed number a set flag is -1, where SPIR-V has only true.
LogicalResult convertFromFlag(arith::SIToFPOp op, PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getIn()).isInteger(1))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value set = splat(b, op.getType(), -1);
  rewriter.replaceOpWithNewOp<arith::SelectOp>(op, op.getIn(), set, splat(b, op.getType(), 0));
  return success();
}

template <typename Op>
LogicalResult convertToFlag(Op op, PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getType()).isInteger(1))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value one = splat(b, op.getIn().getType(), 1);
  rewriter.replaceOpWithNewOp<arith::CmpFOp>(op, arith::CmpFPredicate::OGE,
                                             math::AbsFOp::create(b, op.getIn()), one);
  return success();
}

} // namespace

void populateSpirvExpansionPatterns(RewritePatternSet &patterns) {
  populateMaskedAccessPatterns(patterns);
  populateSmallFloatPatterns(patterns);
  populateBfloatPatterns(patterns);
  patterns.add(unrollReduction).add(convertFromFlag);
  patterns.add(convertToFlag<arith::FPToSIOp>).add(convertToFlag<arith::FPToUIOp>);
  patterns.add(expandExtremum<arith::MaximumFOp, arith::CmpFPredicate::OGT, arith::AndIOp>);
  patterns.add(expandExtremum<arith::MinimumFOp, arith::CmpFPredicate::OLT, arith::OrIOp>);
}

} // namespace heddle
