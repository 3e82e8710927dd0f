// The rules of the ops in IndexedOps.td.
#include "dialects/tile/Verify.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// `tile` is what moves to or from the op's memory.
LogicalResult verifyIndexed(auto op, Value tile) {
  ArrayRef<int64_t> shape = shapeOf(tile);
  if (failed(verifySameElements(op, op.getMemory(), tile)))
    return failure();
  if (shape.empty() || llvm::is_contained(shape, 0) || op.getIndices().empty())
    return op.emitOpError("needs an index, and a tile with at least one axis and one element");
  SmallVector<Value> places(op.getIndices());
  if (op.getMask())
    places.push_back(op.getMask());
  for (Value place : places)
    if (isa<TensorType>(place.getType()) && shapeOf(place) != shape &&
        shapeOf(place) != shape.drop_back())
      return op.emitOpError() << "needs indices and a mask for each element of " << text(shape)
                              << ", or for each row, not " << place.getType();
  return verifyWindow(op, op.getMemory(), op.getIndices(), shape.take_back());
}

LogicalResult verifyAtomic(auto op) {
  Type element = getElementTypeOrSelf(op.getValue());
  if (!element.isSignlessIntOrFloat() ||
      !llvm::is_contained({16, 32, 64}, element.getIntOrFloatBitWidth()))
    return op.emitOpError("updates floats or signless integers of 16, 32 or 64 bits");
  return verifyIndexed(op, op.getValue());
}

} // namespace

LogicalResult GatherOp::verify() { return verifyIndexed(*this, getResult()); }
LogicalResult ScatterOp::verify() { return verifyIndexed(*this, getValue()); }
LogicalResult AtomicCasOp::verify() { return verifyAtomic(*this); }

LogicalResult GatherCopyOp::verify() {
  if (!isa_and_nonnull<AllocOp, SlotOp>(getTarget().getDefiningOp()))
    return emitOpError("fills a tile.alloc, or a slot of one");
  if (getMemory().getType().getMemorySpace() == getTarget().getType().getMemorySpace())
    return emitOpError("reads global memory; use tile.gather and tile.store between buffers");
  return verifyIndexed(*this, getTarget());
}

LogicalResult AtomicOp::verify() {
  StringRef kind = stringifyUpdate(getKind());
  Type element = getElementTypeOrSelf(getValue());
  if (getKind() != Update::assign && kind.ends_with("f") != isa<FloatType>(element))
    return emitOpError() << "cannot apply " << kind << " to " << element;
  return verifyAtomic(*this);
}

} // namespace heddle::tile
