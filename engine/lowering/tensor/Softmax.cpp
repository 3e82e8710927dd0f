#include "lowering/tensor/Softmax.h"

#include "dialects/Diagnostics.h"
#include "dialects/iree/Config.h"
#include "lowering/tensor/Body.h"
#include "lowering/tensor/Placement.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numbers>

using namespace mlir;

namespace heddle::tensors {
namespace {

class Splitter {
public:
  explicit Splitter(linalg::SoftmaxOp op)
      : op(op), b(op.getLoc(), op), real(accumulatorType(getElementTypeOrSelf(op.getInput()))),
        whole(b.getMultiDimIdentityMap(op.getInputOperandRank())),
        row(whole.dropResult(op.getDimension())) {}

  void run() {
    Value largest = sweep({}, perRow(-INFINITY), row, [&](Value x, ValueRange rest) {
      return arith::MaxNumFOp::create(b, rest[0], x);
    });
    if (passesConfigOn(op))
      for (NamedAttribute attribute : op->getDiscardableAttrs())
        last->setDiscardableAttr(attribute.getName(), attribute.getValue());
    // A result of 16 bits cannot show the few last bits of 32 that the cheaper forms cost.
    bool isNarrow = getElementTypeOrSelf(op.getOutput()).getIntOrFloatBitWidth() <= 16;
    auto weight = [&](Value x, Value most) -> Value {
      Value exponent = arith::SubFOp::create(b, x, most);
      if (!isNarrow)
        return math::ExpOp::create(b, exponent);
      return math::Exp2Op::create(b,
                                  arith::MulFOp::create(b, exponent, number(std::numbers::log2e)));
    };
    auto share = [&](Value part, Value total) -> Value {
      if (!isNarrow)
        return arith::DivFOp::create(b, part, total);
      return arith::MulFOp::create(b, part, arith::DivFOp::create(b, number(1), total));
    };
    Value sum = sweep(largest, perRow(0), row, [&](Value x, ValueRange rest) {
      return arith::AddFOp::create(b, rest[1], weight(x, rest[0]));
    });
    Value result = sweep({largest, sum}, op.getOutput(), whole, [&](Value x, ValueRange rest) {
      return convert(share(weight(x, rest[0]), rest[1]), rest[2].getType());
    });
    if (op->getNumResults())
      op->getResult(0).replaceAllUsesWith(result);
    else
      for (Value temporary : {largest, sum})
        memref::DeallocOp::create(b, temporary);
    op.erase();
  }

private:
  Value number(double value) { return arith::ConstantOp::create(b, b.getFloatAttr(real, value)); }

  Value convert(Value value, Type type) {
    return convertScalarToDtype(b, b.getLoc(), value, type, /*isUnsignedCast=*/false);
  }

  /// Has the part run where the softmax was to, and gives what it wrote.
  Value adopt(linalg::LinalgOp part) {
    if (Attribute request = op->getDiscardableAttr(kRunOn))
      part->setDiscardableAttr(kRunOn, request);
    else if (iree::configOf(op) && passesConfigOn(op))
      part->setDiscardableAttr(kRunOn, b.getStringAttr("device"));
    last = part;
    return part->getNumResults() ? Value(part->getResult(0)) : part.getDpsInits().front();
  }

  Value perRow(double start) {
    SmallVector<OpFoldResult> sizes;
    for (int64_t axis : llvm::seq<int64_t>(row.getNumResults()))
      sizes.push_back(
          linalg::createFoldedDimOp(b, b.getLoc(), op.getInput(), row.getDimPosition(axis)));
    Value array = op->getNumResults() ? Value(tensor::EmptyOp::create(b, sizes, real))
                                      : memref::AllocOp::create(b, sizes, real);
    return adopt(linalg::FillOp::create(b, number(start), array));
  }

  /// One pass over the input. `body` gets its element, widened, then those of `rows` and `output`.
  Value sweep(ValueRange rows, Value output, AffineMap written,
              function_ref<Value(Value, ValueRange)> body) {
    SmallVector<Value> inputs{op.getInput()};
    llvm::append_range(inputs, rows);
    SmallVector<AffineMap> maps{whole};
    maps.append(rows.size(), row);
    maps.push_back(written);
    SmallVector<utils::IteratorType> iterators(whole.getNumDims(), utils::IteratorType::parallel);
    if (written == row)
      iterators[op.getDimension()] = utils::IteratorType::reduction;
    SmallVector<Type> results(op->getNumResults(), output.getType());
    return adopt(linalg::GenericOp::create(
        b, results, inputs, output, maps, iterators, [&](OpBuilder &, Location, ValueRange each) {
          linalg::YieldOp::create(b, body(convert(each.front(), real), each.drop_front()));
        }));
  }

  linalg::SoftmaxOp op;
  ImplicitLocOpBuilder b;
  Type real;
  AffineMap whole, row;
  Operation *last = nullptr;
};

} // namespace

bool passesConfigOn(linalg::SoftmaxOp op) {
  return op.getDimension() + 1 == op.getInputOperandRank() && leavesRowsWhole(op);
}

LogicalResult splitSoftmax(linalg::SoftmaxOp op) {
  if (!isa<FloatType>(getElementTypeOrSelf(op.getInput())) ||
      !(op->getNumResults() ? llvm::all_of(op->getOperandTypes(), llvm::IsaPred<TensorType>)
                            : llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>)))
    return emitError(op.getLoc(), Code::Unsupported)
           << "a softmax needs floats, in two tensors or in two memrefs";
  Splitter(op).run();
  return success();
}

} // namespace heddle::tensors
