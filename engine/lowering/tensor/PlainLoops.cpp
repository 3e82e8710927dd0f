#include "lowering/tensor/PlainLoops.h"

#include "lowering/tensor/Body.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// The parallel loops outside, and the reductions inside with the accumulators as carried values.
class LoopWriter {
public:
  explicit LoopWriter(linalg::LinalgOp op)
      : op(op), b(op.getLoc(), op), ranges(op.createLoopRanges(b, op.getLoc())),
        point(ranges.size(), arith::ConstantIndexOp::create(b, 0)) {}

  void run() {
    enter(utils::IteratorType::parallel, {}, [&](ValueRange) {
      scf::ValueVector starts;
      for (OpOperand &output : op.getDpsInitsMutable())
        starts.push_back(convert(read(output), op.getMatchingBlockArgument(&output).getType()));
      scf::ValueVector totals = enter(utils::IteratorType::reduction, starts,
                                      [&](ValueRange partial) { return applyBody(partial); });
      for (auto [total, output] : llvm::zip(totals, op.getDpsInitsMutable()))
        memref::StoreOp::create(b, convert(total, getElementTypeOrSelf(output.get())), output.get(),
                                indicesOf(output));
      return scf::ValueVector();
    });
    op.erase();
  }

private:
  scf::ValueVector enter(utils::IteratorType kind, ValueRange initial,
                         function_ref<scf::ValueVector(ValueRange)> body) {
    SmallVector<Value *> counters;
    SmallVector<Value> ends;
    for (auto [iterator, range, counter] : llvm::zip(op.getIteratorTypesArray(), ranges, point))
      if (iterator == kind) {
        counters.push_back(&counter);
        ends.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
      }
    SmallVector<Value> zeros(ends.size(), arith::ConstantIndexOp::create(b, 0));
    SmallVector<Value> ones(ends.size(), arith::ConstantIndexOp::create(b, 1));
    auto step = [&](OpBuilder &, Location, ValueRange indices, ValueRange carried) {
      for (auto [counter, index] : llvm::zip(counters, indices))
        *counter = index;
      return body(carried);
    };
    return scf::buildLoopNest(b, b.getLoc(), zeros, ends, ones, initial, step).results;
  }

  SmallVector<Value, 8> indicesOf(OpOperand &operand) {
    return *affine::expandAffineMap(b, b.getLoc(), op.getMatchingIndexingMap(&operand), point);
  }

  Value read(OpOperand &operand) {
    return op.isScalar(&operand) ? operand.get()
                                 : memref::LoadOp::create(b, operand.get(), indicesOf(operand));
  }

  Value convert(Value value, Type type) {
    return convertScalarToDtype(b, b.getLoc(), value, type, /*isUnsignedCast=*/false);
  }

  scf::ValueVector applyBody(ValueRange partial) {
    IRMapping values;
    for (OpOperand *input : op.getDpsInputOperands())
      values.map(op.getMatchingBlockArgument(input), read(*input));
    values.map(op.getRegionOutputArgs(), partial);
    for (Operation &inner : *op.getBlock())
      b.clone(inner, values);
    b.getBlock()->walk([&](linalg::IndexOp index) {
      index.replaceAllUsesWith(point[index.getDim()]);
      index.erase();
    });
    Operation &yield = b.getBlock()->back();
    scf::ValueVector next(yield.getOperands());
    yield.erase();
    return next;
  }

  linalg::LinalgOp op;
  ImplicitLocOpBuilder b;
  SmallVector<Range> ranges;
  SmallVector<Value> point;
};

} // namespace

void lowerWideAccumulations(Operation *module) {
  module->walk([](linalg::LinalgOp op) {
    if (op.hasPureBufferSemantics() && widenAccumulations(op))
      LoopWriter(op).run();
  });
}

} // namespace heddle::tensors
