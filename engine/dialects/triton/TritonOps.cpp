// The rules of the tt dialect's ops, beyond what TritonOps.td says.
#include "dialects/triton/Triton.h"
#include "strings/Text.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace heddle::tt {
namespace {

using Shape = SmallVector<int64_t>;

Shape shape(Value value) { return Shape(shapeOf(value.getType())); }

std::string text(ArrayRef<int64_t> extents) {
  return extents.empty() ? "a scalar" : heddle::join(extents, "x");
}

LogicalResult requireShape(Operation *op, Value value, ArrayRef<int64_t> wanted) {
  if (shapeOf(value.getType()) == wanted)
    return success();
  return op->emitOpError() << "needs " << text(wanted) << " where it has " << text(shape(value));
}

LogicalResult requireAxis(Operation *op, uint32_t axis, size_t count) {
  return axis < count ? success() : op->emitOpError() << "has no axis " << int32_t(axis);
}

LogicalResult requireTypes(Operation *op, const char *what, TypeRange given, TypeRange wanted) {
  if (given == wanted)
    return success();
  return op->emitOpError() << "needs " << what << " of types (" << wanted << "), not (" << given
                           << ")";
}

/// The element type of each, `count` times in a row.
SmallVector<Type> elementsOf(ValueRange values, size_t count = 1) {
  SmallVector<Type> types;
  for (Value value : values)
    types.append(count, getElementTypeOrSelf(value));
  return types;
}

LogicalResult verifyCombining(auto op, bool dropsAxis) {
  if (op.getSources().empty())
    return op.emitOpError("needs a tensor");
  Shape result = shape(op.getSources().front());
  if (failed(requireAxis(op, op.getAxis(), result.size())))
    return failure();
  if (dropsAxis)
    result.erase(result.begin() + op.getAxis());
  SmallVector<Type> once = elementsOf(op.getSources()), twice = once;
  twice.append(once);
  return success(succeeded(requireTypes(op, "arguments", op.getBody().getArgumentTypes(), twice)) &&
                 succeeded(requireTypes(op, "elements", elementsOf(op.getResults()), once)) &&
                 llvm::all_of(op.getResults(),
                              [&](Value v) { return succeeded(requireShape(op, v, result)); }));
}

LogicalResult verifyProduct(Operation *op, ArrayRef<int64_t> a, ArrayRef<int64_t> b) {
  Shape c = shape(op->getResult(0));
  size_t rank = c.size();
  if ((rank == 2 || rank == 3) && a.size() == rank && b.size() == rank &&
      a.drop_back() == ArrayRef(c).drop_back() && a.drop_back(2) == b.drop_back(2) &&
      a.back() == b[rank - 2] && b.back() == c.back())
    return success();
  return op->emitOpError() << "cannot multiply " << text(a) << " by " << text(b) << " into "
                           << text(c);
}

LogicalResult requireOnePerAxis(Operation *op, ValueRange indices, Type block) {
  if (indices.size() == shapeOf(block).size() && !indices.empty())
    return success();
  return op->emitOpError() << "needs a number for each axis of " << block;
}

LogicalResult requireElementsOf(Operation *op, DescriptorType descriptor, Type element) {
  Type own = descriptor.getBlock().getElementType();
  if (own == element || (own.isInteger() && element.isInteger(own.getIntOrFloatBitWidth())))
    return success();
  return op->emitOpError() << "has elements of " << element << ", unlike " << descriptor;
}

/// The tensor may leave out the block's axes of extent 1.
LogicalResult verifyBlockAccess(auto op, Value tensor) {
  RankedTensorType block = op.getDesc().getType().getBlock();
  if (llvm::product_of(shape(tensor)) != block.getNumElements())
    return requireShape(op, tensor, block.getShape());
  return success(
      succeeded(requireOnePerAxis(op, op.getIndices(), block)) &&
      succeeded(requireElementsOf(op, op.getDesc().getType(), getElementTypeOrSelf(tensor))));
}

LogicalResult verifyRowAccess(auto op, Value tensor) {
  ArrayRef<int64_t> block = op.getDesc().getType().getBlock().getShape();
  if (block.size() != 2 || block[0] != 1 || shape(op.getRows()).size() != 1)
    return op.emitOpError("needs a list of rows, and a descriptor whose block is one row");
  return success(
      succeeded(requireShape(op, tensor, {shape(op.getRows())[0], block[1]})) &&
      succeeded(requireElementsOf(op, op.getDesc().getType(), getElementTypeOrSelf(tensor))));
}

} // namespace

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &tables) {
  auto callee = tables.lookupNearestSymbolFrom<FuncOp>(*this, getCalleeAttr());
  if (!callee)
    return emitOpError() << "names " << getCalleeAttr() << ", which is no tt.func";
  return success(
      succeeded(requireTypes(*this, "arguments", getOperandTypes(), callee.getArgumentTypes())) &&
      succeeded(requireTypes(*this, "results", getResultTypes(), callee.getResultTypes())));
}

LogicalResult ReturnOp::verify() {
  return requireTypes(*this, "values", getOperandTypes(), getParentOp().getResultTypes());
}

LogicalResult ReduceReturnOp::verify() {
  return requireTypes(*this, "values", getOperandTypes(), elementsOf(getParentOp().getResults()));
}

LogicalResult ScanReturnOp::verify() {
  return requireTypes(*this, "values", getOperandTypes(), elementsOf(getParentOp().getResults()));
}

LogicalResult MapReturnOp::verify() {
  MapOp map = getParentOp();
  if (map.getPack() > map.getBody().getNumArguments())
    return map.emitOpError("needs `pack` arguments for each tensor");
  return success(succeeded(requireTypes(map, "arguments", map.getBody().getArgumentTypes(),
                                        elementsOf(map.getSources(), map.getPack()))) &&
                 succeeded(requireTypes(*this, "values", getOperandTypes(),
                                        elementsOf(map.getResults(), map.getPack()))));
}

LogicalResult PrintOp::verify() {
  return getIsSigned().size() == getValues().size()
             ? success()
             : emitOpError("needs an entry of `isSigned` for each value");
}

LogicalResult BitcastOp::verify() {
  auto bits = [](Value value) {
    Type element = getElementTypeOrSelf(value);
    return element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 0;
  };
  if (bits(getSource()) == bits(getResult()))
    return success();
  return emitOpError() << "cannot read " << getSource().getType() << " as " << getType();
}

LogicalResult RangeOp::verify() {
  return requireShape(*this, getResult(), getEndAttr().getInt() - getStartAttr().getInt());
}

LogicalResult SplatOp::verify() {
  return requireTypes(*this, "a value", getSource().getType(), getType().getElementType());
}

LogicalResult UnsplatOp::verify() {
  return requireShape(*this, getSource(), Shape(shape(getSource()).size(), 1));
}

LogicalResult ExpandDimsOp::verify() {
  Shape result = shape(getSource());
  if (failed(requireAxis(*this, getAxis(), result.size() + 1)))
    return failure();
  result.insert(result.begin() + getAxis(), 1);
  return requireShape(*this, getResult(), result);
}

LogicalResult BroadcastOp::verify() {
  Shape result = shape(getSource());
  for (auto [extent, given] : llvm::zip(result, getType().getShape()))
    extent = extent == 1 ? given : extent;
  return requireShape(*this, getResult(), result);
}

LogicalResult TransOp::verify() {
  Shape order(getOrder());
  if (order.size() != shape(getSource()).size() || !isPermutationVector(order))
    return emitOpError("needs each axis once in its order");
  return requireShape(*this, getResult(), applyPermutation(shape(getSource()), order));
}

LogicalResult ReshapeOp::verify() {
  if (getSource().getType().getNumElements() == getType().getNumElements())
    return success();
  return emitOpError() << "cannot turn " << text(shape(getSource())) << " into "
                       << text(shape(getResult()));
}

LogicalResult CatOp::verify() {
  return requireShape(*this, getResult(), 2 * getLhs().getType().getNumElements());
}

LogicalResult JoinOp::verify() {
  Shape result = shape(getLhs());
  result.push_back(2);
  return requireShape(*this, getResult(), result);
}

LogicalResult SplitOp::verify() {
  Shape source = shape(getLhs());
  source.push_back(2);
  return success(
      succeeded(requireShape(*this, getSource(), source)) &&
      succeeded(requireTypes(*this, "elements", elementsOf(getLhs()), elementsOf(getSource()))));
}

LogicalResult GatherOp::verify() {
  Shape indices = shape(getSource());
  if (failed(requireAxis(*this, getAxis(), std::min(indices.size(), shape(getResult()).size()))))
    return failure();
  indices[getAxis()] = getType().getDimSize(getAxis());
  return requireShape(*this, getIndices(), indices);
}

LogicalResult ReduceOp::verify() { return verifyCombining(*this, /*dropsAxis=*/true); }
LogicalResult ScanOp::verify() { return verifyCombining(*this, /*dropsAxis=*/false); }

LogicalResult DotOp::verify() {
  auto isFloat = [](Type type) { return isa<FloatType>(getElementTypeOrSelf(type)); };
  if (!llvm::all_equal(llvm::map_range(getOperandTypes(), isFloat)))
    return emitOpError("takes either floats or integers, not both");
  return verifyProduct(*this, shape(getA()), shape(getB()));
}

LogicalResult ScaledDotOp::verify() {
  Shape a = shape(getA()), b = shape(getB());
  if (a.size() < 2 || b.size() < 2)
    return verifyProduct(*this, a, b);
  // A byte holds two fp4 values.
  a.end()[getLhsKPack() ? -1 : -2] *= getAElemType() == Format::_e2m1 ? 2 : 1;
  b.end()[getRhsKPack() ? -2 : -1] *= getBElemType() == Format::_e2m1 ? 2 : 1;
  if (failed(verifyProduct(*this, a, b)))
    return failure();
  std::swap(b.end()[-1], b.end()[-2]);
  for (auto [scales, operand] : {std::pair(getAScale(), a), {getBScale(), b}}) {
    if (!scales)
      continue;
    Shape groups = shape(scales);
    if (groups.size() != operand.size() || groups.back() == 0 || operand.back() % groups.back() ||
        ArrayRef(groups).drop_back() != ArrayRef(operand).drop_back())
      return emitOpError() << "cannot scale " << text(operand) << " by " << text(groups);
  }
  return success();
}

LogicalResult MakeBlockPointerOp::verify() {
  return requireOnePerAxis(*this, getShape(), getType().getPointee());
}

LogicalResult AdvanceOp::verify() {
  return requireOnePerAxis(*this, getOffsets(), getType().getPointee());
}

LogicalResult MakeDescriptorOp::verify() {
  return success(succeeded(requireOnePerAxis(*this, getShape(), getType().getBlock())) &&
                 succeeded(requireElementsOf(*this, getType(), getBase().getType().getPointee())));
}

LogicalResult DescriptorLoadOp::verify() { return verifyBlockAccess(*this, getResult()); }
LogicalResult DescriptorStoreOp::verify() { return verifyBlockAccess(*this, getValue()); }
LogicalResult DescriptorReduceOp::verify() { return verifyBlockAccess(*this, getValue()); }
LogicalResult DescriptorGatherOp::verify() { return verifyRowAccess(*this, getResult()); }
LogicalResult DescriptorScatterOp::verify() { return verifyRowAccess(*this, getValue()); }

} // namespace heddle::tt
