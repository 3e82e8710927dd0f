#include "lowering/tile/Scales.h"

#include "lowering/tile/Shapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace heddle::tile {

/// Each element becomes `count` neighbours along the last axis.
static Value repeated(KernelBuilder &b, Value tile, int64_t count) {
  SmallVector<int64_t> shape(shapeOf(tile));
  shape.push_back(count);
  tile =
      BroadcastOp::create(b, tileType(shape, getElementTypeOrSelf(tile)), tile, shape.size() - 1);
  shape.pop_back();
  shape.back() *= count;
  return reshaped(b, tile, shape);
}

/// An e2m1 is the f16 with the same sign, and its other bits ending at bit 9, times 2^14.
Value unpackFp4(KernelBuilder &b, Value bytes, int64_t axis) {
  SmallVector<int64_t> shape(shapeOf(bytes));
  shape[axis] *= 2;
  Type words = tileType(shape, b.getI16Type()), halves = tileType(shape, b.getF16Type());
  auto unpack = UnpackOp::create(b, tileType(shape, b.getI8Type()), bytes, axis);
  Value codes = b.make<arith::ExtSIOp>(words, unpack);
  Value bits = b.make<arith::AndIOp>(b.make<arith::ShLIOp>(codes, constantOf(b, words, 9)),
                                     constantOf(b, words, int16_t(0x8E00)));
  return b.make<arith::MulFOp>(b.make<arith::BitcastOp>(halves, bits),
                               constantOf(b, halves, 1 << 14));
}

Value scaled(KernelBuilder &b, Value tile, Value scales, int64_t axis, Type element) {
  if (!scales)
    return castFloats(b, tile, element);
  Value factors = repeated(b, castFloats(b, scales, b.getF32Type()),
                           shapeOf(tile)[axis] / shapeOf(scales).back());
  auto order = llvm::to_vector(llvm::seq<int64_t>(shapeOf(tile).size()));
  std::swap(order[axis], order.back());
  factors = permuted(b, factors, order);
  return castFloats(b, b.make<arith::MulFOp>(castFloats(b, tile, b.getF32Type()), factors),
                    element);
}

void applyScalesFirst(MmaOp op) {
  KernelBuilder b(op.getLoc(), op);
  Operation *before = op->getPrevNode();
  auto widened = [&](Value operand, Value scales, int64_t axis) {
    Value tile = operand;
    if (isa<MemRefType>(operand.getType()))
      tile = LoadOp::create(b, tileType(shapeOf(operand), getElementTypeOrSelf(operand)), operand,
                            ValueRange(), /*padding=*/nullptr);
    if (op.packingOf(operand) > 1)
      tile = unpackFp4(b, tile, axis);
    return scaled(b, tile, scales, axis, b.getBF16Type());
  };
  Value left = widened(op.getA(), op.getScales()[0], !op.getTransposeA());
  Value right = widened(op.getB(), op.getScales()[1], op.getTransposeB());
  op->setOperands({left, right, op.getAccumulator()});
  for (Operation *made = op->getPrevNode(); made != before; made = made->getPrevNode())
    if (isa<TileOp>(made))
      made->setAttr("scope", op.getScopeAttr());
}

} // namespace heddle::tile
