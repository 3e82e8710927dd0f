#include "dialects/tile/Verify.h"

#include "dialects/Search.h"
#include "strings/Text.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

LogicalResult verifyTile(Operation *op, RankedTensorType tile) {
  if (tile.getRank() == 0 || llvm::is_contained(tile.getShape(), 0))
    return op->emitOpError() << "needs tiles with at least one axis and one element, not " << tile;
  if (!tile.getEncoding())
    return success();
  std::optional<Layout> layout = layoutOf(tile);
  if (!layout || layout->isShared() || layout->isInTensorMemory() || !layoutFits(tile))
    return op->emitOpError() << "needs a #tile.layout of " << text(tile.getShape())
                             << " registers, a larger one that is `padded`, or no encoding, in "
                             << tile;
  return success();
}

} // namespace

std::string text(ArrayRef<int64_t> shape) {
  return shape.empty() ? "a scalar" : heddle::join(shape, "x");
}

ArrayRef<int64_t> shapeOf(Value value) {
  auto shaped = dyn_cast<ShapedType>(value.getType());
  return shaped ? shaped.getShape() : ArrayRef<int64_t>();
}

LogicalResult verifyCommon(Operation *op) {
  if (!isDeviceCode(op))
    return op->emitOpError("belongs in a kernel: put it inside a gpu.launch or a gpu.func");
  for (Type type : llvm::concat<Type>(TypeRange(op->getOperands()), TypeRange(op->getResults())))
    if (auto tile = dyn_cast<RankedTensorType>(type); tile && failed(verifyTile(op, tile)))
      return failure();
  return success();
}

LogicalResult verifySameElements(Operation *op, Value from, Value to) {
  if (getElementTypeOrSelf(from) == getElementTypeOrSelf(to))
    return verifyCommon(op);
  return op->emitOpError() << "does not convert elements, but goes from "
                           << getElementTypeOrSelf(from) << " to " << getElementTypeOrSelf(to);
}

LogicalResult verifyWindow(Operation *op, TypedValue<MemRefType> memory, ValueRange indices,
                           ArrayRef<int64_t> tile) {
  MemRefType type = memory.getType();
  if (!type.isStrided())
    return op->emitOpError() << "needs strided memory, not " << type;
  if (indices.empty()) {
    if (type.getShape() == tile)
      return success();
    return op->emitOpError() << "needs indices into " << type << ", which is not the whole tile of "
                             << text(tile);
  }
  if (indices.size() != type.getRank())
    return op->emitOpError() << "has " << indices.size() << " indices, but " << type << " takes "
                             << type.getRank();
  if (tile.size() > type.getRank())
    return op->emitOpError() << "cannot fit a tile of " << tile.size() << " axes in " << type;
  return success();
}

LogicalResult verifyDroppedAxis(Operation *op, Value wide, Value narrow, uint64_t axis) {
  SmallVector<int64_t> shape(shapeOf(wide));
  if (axis >= shape.size())
    return op->emitOpError() << "has no axis " << int64_t(axis) << " in " << text(shape);
  shape.erase(shape.begin() + axis);
  if (shapeOf(narrow) == ArrayRef(shape) && (shape.empty() || isa<TensorType>(narrow.getType())))
    return success();
  return op->emitOpError() << text(shapeOf(wide)) << " without axis " << axis << " is "
                           << text(shape) << ", not " << narrow.getType();
}

} // namespace heddle::tile
