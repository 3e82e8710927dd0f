#include "lowering/tile/analysis/Bounds.h"

#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kLargestMultiple = 1024;

int64_t multipleWithin(Value index, int depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return std::gcd(*constant & (kLargestMultiple - 1), kLargestMultiple);
  if (depth == 0)
    return 1;
  auto of = [&](Value operand) { return multipleWithin(operand, depth - 1); };
  if (scf::ForOp loop = scf::getForInductionVarOwner(index))
    return std::min(of(loop.getLowerBound()), of(loop.getStep()));
  Operation *op = index.getDefiningOp();
  if (isa_and_nonnull<arith::MulIOp>(op))
    return std::min(of(op->getOperand(0)) * of(op->getOperand(1)), kLargestMultiple);
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MinUIOp, arith::MinSIOp, arith::MaxUIOp,
                      arith::MaxSIOp, arith::RemUIOp>(op))
    return std::min(of(op->getOperand(0)), of(op->getOperand(1)));
  if (isa_and_nonnull<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return of(op->getOperand(0));
  return 1;
}

} // namespace

BoundsAnalysis::BoundsAnalysis(Operation *kernel)
    : solver(DataFlowConfig().setInterprocedural(false)) {
  dataflow::loadBaselineAnalyses(solver);
  solver.load<dataflow::IntegerRangeAnalysis>();
  // If it fails, nothing is known, which is still true.
  if (failed(solver.initializeAndRun(kernel)))
    solver.eraseAllStates();
}

Range BoundsAnalysis::rangeOf(Value index) const {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return {*constant, *constant};
  auto *state = solver.lookupState<dataflow::IntegerValueRangeLattice>(index);
  if (!state || state->getValue().isUninitialized())
    return {};
  const ConstantIntRanges &known = state->getValue().getValue();
  Range range{known.smin().getSExtValue(), known.smax().getSExtValue()};
  // A loop to 256 in steps of 64 ends at 192, not at 255.
  range.high &= -multipleOf(index);
  return range;
}

int64_t BoundsAnalysis::multipleOf(Value index) { return multipleWithin(index, /*depth=*/8); }

} // namespace heddle::tile
