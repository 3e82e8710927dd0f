#include "lowering/tile/Shapes.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {

Type tileType(ArrayRef<int64_t> shape, Type element) {
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

Value uniformOf(KernelBuilder &b, Value value) {
  if (auto splat = value.getDefiningOp<tensor::SplatOp>())
    return splat.getInput();
  if (SplatElementsAttr splat; matchPattern(value, m_Constant(&splat)))
    return arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
  return isa<TensorType>(value.getType()) ? nullptr : value;
}

Value reshaped(KernelBuilder &b, Value value, ArrayRef<int64_t> shape) {
  Type element = getElementTypeOrSelf(value);
  if (shapeOf(value) == shape)
    return value;
  if (Value scalar = uniformOf(b, value))
    return shape.empty() ? scalar : b.make<tensor::SplatOp>(scalar, tileType(shape, element));
  if (!shape.empty())
    return ReshapeOp::create(b, tileType(shape, element), value, Scope::Cta, LayoutAttr());
  // A reduction gives every thread the one element. As an integer, it keeps all of its bits.
  Type bits = b.getIntegerType(element.getIntOrFloatBitWidth());
  Value only = b.make<arith::BitcastOp>(tileType(1, bits), reshaped(b, value, 1));
  return b.make<arith::BitcastOp>(element, ReduceOp::create(b, bits, Combiner::Add, only, 0));
}

Value spread(KernelBuilder &b, Value value, ArrayRef<int64_t> axes, ArrayRef<int64_t> shape) {
  if (Value scalar = uniformOf(b, value))
    return reshaped(b, scalar, shape);
  SmallVector<int64_t> grown(shapeOf(value));
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!llvm::is_contained(axes, axis)) {
      grown.insert(grown.begin() + axis, extent);
      value = BroadcastOp::create(b, tileType(grown, getElementTypeOrSelf(value)), value, axis);
    }
  return value;
}

Value permuted(KernelBuilder &b, Value value, ArrayRef<int64_t> order) {
  if (isIdentityPermutation(order))
    return value;
  ArrayRef<int64_t> from = shapeOf(value);
  SmallVector<int64_t> to = applyPermutation(from, order);
  Type type = tileType(to, getElementTypeOrSelf(value));
  if (order.size() == 2)
    return TransposeOp::create(b, type, value);
  Layout offsets = Layout::rowMajor(from).permute(order);
  return ReshapeOp::create(b, type, value, Scope::Cta, b.getAttr<LayoutAttr>(offsets));
}

Value constantOf(KernelBuilder &b, Type type, double number) {
  Type element = getElementTypeOrSelf(type);
  TypedAttr each = isa<FloatType>(element) ? TypedAttr(b.getFloatAttr(element, number))
                                           : b.getIntegerAttr(element, int64_t(number));
  auto tile = dyn_cast<ShapedType>(type);
  return arith::ConstantOp::create(b, tile ? DenseElementsAttr::get(tile, Attribute(each)) : each);
}

Value castFloats(KernelBuilder &b, Value value, Type element) {
  Type from = getElementTypeOrSelf(value), type = tileType(shapeOf(value), element);
  if (from == element)
    return value;
  if (from.getIntOrFloatBitWidth() == element.getIntOrFloatBitWidth())
    return castFloats(b, castFloats(b, value, b.getF32Type()), element);
  return from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth()
             ? b.make<arith::ExtFOp>(type, value)
             : b.make<arith::TruncFOp>(type, value);
}

Value castIntegers(KernelBuilder &b, Value value, Type element) {
  Type from = getElementTypeOrSelf(value), to = tileType(shapeOf(value), element);
  if (from == element)
    return value;
  if (Value scalar = uniformOf(b, value); scalar && scalar != value)
    return reshaped(b, castIntegers(b, scalar, element), shapeOf(value));
  if (from.isIndex() || element.isIndex())
    return b.make<arith::IndexCastOp>(to, value);
  return from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth()
             ? b.make<arith::ExtSIOp>(to, value)
             : b.make<arith::TruncIOp>(to, value);
}

} // namespace heddle::tile
