// The rules of the ops in AxisOps.td.
#include "dialects/tile/Verify.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

LogicalResult verifyAxis(Operation *op, Value tile, uint64_t axis) {
  if (axis < shapeOf(tile).size())
    return success();
  return op->emitOpError() << "has no axis " << int64_t(axis) << " in " << text(shapeOf(tile));
}

/// Both have one shape, or with an `axis` differ only along that.
LogicalResult verifyAlike(Operation *op, Value first, Value second, int64_t axis = -1) {
  SmallVector<int64_t> shape(shapeOf(first));
  if (axis >= 0 && axis < std::ssize(shapeOf(second)))
    shape[axis] = shapeOf(second)[axis];
  if (isa<TensorType>(second.getType()) && ArrayRef(shape) == shapeOf(second))
    return success();
  return op->emitOpError() << "needs a tile of " << text(shape) << ", not " << second.getType();
}

LogicalResult verifyCombining(auto op, function_ref<LogicalResult(Value, Value)> verifyResult) {
  ValueRange sources = op.getSources();
  if (sources.empty() || sources.size() != op->getNumResults())
    return op.emitOpError("takes at least one tile, and gives a result for each");
  if (failed(verifyAxis(op, sources[0], op.getAxis())))
    return failure();
  SmallVector<Type> elements;
  for (auto [source, result] : llvm::zip(sources, op->getResults())) {
    if (failed(verifyAlike(op, sources[0], source)) || failed(verifyResult(source, result)) ||
        failed(verifySameElements(op, source, result)))
      return failure();
    elements.push_back(getElementTypeOrSelf(source));
  }
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), llvm::concat<Type>(elements, elements)))
    return op.emitOpError() << "needs a region that takes " << elements << ", and the same again";
  if (!isa<YieldOp>(body.back()) || !llvm::equal(body.back().getOperandTypes(), elements))
    return op.emitOpError() << "needs a region that ends in a tile.yield of " << elements;
  for (Operation &inner : body)
    if (!isMemoryEffectFree(&inner) || inner.getNumRegions() || isa<TileOp>(inner) ||
        llvm::any_of(inner.getResultTypes(), llvm::IsaPred<TensorType>))
      return inner.emitOpError() << "cannot be in the region of " << op->getName()
                                 << ", which only computes on scalars, with no branches";
  return success();
}

} // namespace

LogicalResult ReduceWithOp::verify() {
  return verifyCombining(*this, [&](Value source, Value result) -> LogicalResult {
    if (shapeOf(result).empty() && !result.getType().isIntOrIndexOrFloat())
      return emitOpError() << "cannot give " << result.getType();
    return verifyDroppedAxis(*this, source, result, getAxis());
  });
}

LogicalResult ScanOp::verify() {
  return verifyCombining(
      *this, [&](Value source, Value result) { return verifyAlike(*this, source, result); });
}

LogicalResult SortOp::verify() {
  if (!getElementTypeOrSelf(getSource()).isSignlessIntOrIndexOrFloat())
    return emitOpError("sorts floats or signless integers");
  return success(succeeded(verifySameElements(*this, getSource(), getSorted())) &&
                 succeeded(verifyAxis(*this, getSource(), getAxis())) &&
                 succeeded(verifyAlike(*this, getSource(), getSorted())) &&
                 succeeded(verifyAlike(*this, getSource(), getPositions())));
}

LogicalResult TakeOp::verify() {
  return success(succeeded(verifySameElements(*this, getSource(), getResult())) &&
                 succeeded(verifyAxis(*this, getSource(), getAxis())) &&
                 succeeded(verifyAlike(*this, getSource(), getPositions(), getAxis())) &&
                 succeeded(verifyAlike(*this, getPositions(), getResult())));
}

LogicalResult SliceOp::verify() {
  ArrayRef<int64_t> whole = shapeOf(getSource()), part = shapeOf(getResult());
  if (getOffsets().size() != whole.size() || part.size() != whole.size())
    return emitOpError() << "needs an offset and an extent for each axis of " << text(whole);
  for (auto [axis, offset] : llvm::enumerate(getOffsets()))
    if (offset < 0 || offset > whole[axis] - part[axis])
      return emitOpError() << "takes " << part[axis] << " from " << offset << " on along axis "
                           << axis << ", which has " << whole[axis];
  return verifySameElements(*this, getSource(), getResult());
}

LogicalResult ConcatOp::verify() {
  if (failed(verifyAxis(*this, getResult(), getAxis())))
    return failure();
  uint64_t length = 0;
  for (Value source : getSources()) {
    if (failed(verifySameElements(*this, source, getResult())) ||
        failed(verifyAlike(*this, getResult(), source, getAxis())))
      return failure();
    length += shapeOf(source)[getAxis()];
  }
  if (length == 0 || length != shapeOf(getResult())[getAxis()])
    return emitOpError() << "makes axis " << getAxis() << " " << length << " long, not "
                         << shapeOf(getResult())[getAxis()];
  return success();
}

} // namespace heddle::tile
