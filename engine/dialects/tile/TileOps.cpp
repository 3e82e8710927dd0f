// The rules of each tile op.
#include "dialects/tile/Tile.h"

#include "dialects/tile/Verify.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/tile/TileOps.cpp.inc"

namespace heddle::tile {
namespace {

/// The layout of a single element has no digits at all.
bool givesOffsets(const Layout &layout) {
  return layout.isShared() || layout.elementCount() * layout.copies() == 1;
}

template <typename Op>
LogicalResult verifyWrite(Op op) {
  return success(
      succeeded(verifySameElements(op, op.getValue(), op.getTarget())) &&
      succeeded(verifyWindow(op, op.getTarget(), op.getIndices(), shapeOf(op.getValue()))));
}

} // namespace

void TileDialect::registerOps() {
  addOperations<
#define GET_OP_LIST
#include "dialects/tile/TileOps.cpp.inc"
      >();
}

MemRefType bufferType(ArrayRef<int64_t> shape, Type element) {
  auto space = gpu::AddressSpaceAttr::get(element.getContext(), gpu::AddressSpace::Workgroup);
  return MemRefType::get(shape, element, AffineMap(), space);
}

bool isUnpackedType(Type element) {
  return element.isF16() || element.isBF16() || element.isF32() || element.isSignlessInteger(8) ||
         element.isSignlessInteger(16) || element.isSignlessInteger(32);
}

LogicalResult AllocOp::verify() {
  MemRefType type = getType();
  if (!gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(type) || !type.getLayout().isIdentity() ||
      type.getRank() == 0 || llvm::is_contained(type.getShape(), 0))
    return emitOpError() << "makes a plain, non-empty memref in #gpu.address_space<workgroup>, not "
                         << type;
  if (LayoutAttr attribute = getLayoutAttr()) {
    Layout layout = attribute.getValue();
    if (!givesOffsets(layout) ||
        type.getShape().take_back(layout.rank()) != ArrayRef(layout.shape()))
      return emitOpError() << "needs a layout of offsets for the last axes of " << type;
  }
  return verifyCommon(*this);
}

LogicalResult SlotOp::verify() {
  if (!isa_and_nonnull<AllocOp>(getRing().getDefiningOp()))
    return emitOpError("takes the result of a tile.alloc");
  MemRefType ring = getRing().getType();
  if (ring.getRank() < 2 ||
      getType() != bufferType(ring.getShape().drop_front(), ring.getElementType()))
    return emitOpError() << "gives " << ring << " without its first axis, not " << getType();
  return success();
}

LogicalResult CopyOp::verify() {
  if (!getSourceIndices().empty() && !getTargetIndices().empty())
    return emitOpError("takes its shape from the side without indices, but both have them");
  ArrayRef<int64_t> tile = getTileShape();
  if (tile.empty() || llvm::any_of(tile, [](int64_t extent) { return extent <= 0; }))
    return emitOpError("needs a static, non-empty shape on the side without indices");
  return success(succeeded(verifySameElements(*this, getSource(), getTarget())) &&
                 succeeded(verifyWindow(*this, getSource(), getSourceIndices(), tile)) &&
                 succeeded(verifyWindow(*this, getTarget(), getTargetIndices(), tile)));
}

LogicalResult BarrierOp::verify() { return verifyCommon(*this); }

LogicalResult FillOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getTarget());
  if (shape.empty() || llvm::is_contained(shape, 0))
    return emitOpError("needs a buffer with at least one axis and one element");
  return success(succeeded(verifyCommon(*this)) &&
                 succeeded(verifyWindow(*this, getTarget(), {}, shape)));
}

LogicalResult LoadOp::verify() {
  return success(succeeded(verifySameElements(*this, getSource(), getResult())) &&
                 succeeded(verifyWindow(*this, getSource(), getIndices(), shapeOf(getResult()))));
}

LogicalResult StoreOp::verify() { return verifyWrite(*this); }

LogicalResult AtomicAddOp::verify() { return verifyWrite(*this); }

static LogicalResult verifyScales(MmaOp op, int64_t depth) {
  if (op.getScales().size() != 2)
    return op.emitOpError("takes the scales of both A and B");
  auto isFp8 = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  for (Type element : {getElementTypeOrSelf(op.getA()), getElementTypeOrSelf(op.getB())})
    if (!isFp8(element) && !element.isSignlessInteger(8))
      return op.emitOpError() << "scales f8E4M3FN, f8E5M2, or fp4 in pairs as i8, not " << element;
  if (!op.getType().getElementType().isF32() || op.getInt4())
    return op.emitOpError("sums scaled floats in f32");
  ArrayRef<int64_t> ofA = shapeOf(op.getScales()[0]), ofB = shapeOf(op.getScales()[1]);
  if (ofA.size() != 2 || ofA[0] != op.getM() || ofA[1] == 0 || depth % ofA[1] ||
      ofB != ArrayRef{op.getN(), ofA[1]})
    return op.emitOpError() << "needs scales of " << op.getM() << "xS and " << op.getN()
                            << "xS, where S divides " << depth << ", not " << text(ofA) << " and "
                            << text(ofB);
  Type scale = getElementTypeOrSelf(op.getScales()[0]);
  if (!isa<Float8E8M0FNUType, Float8E4M3FNType>(scale) ||
      scale != getElementTypeOrSelf(op.getScales()[1]))
    return op.emitOpError("takes scales that are all f8E8M0FNU, or all f8E4M3FN");
  return success();
}

LogicalResult MmaOp::verify() {
  if (shapeOf(getA()).size() != 2 || shapeOf(getB()).size() != 2 || getType().getRank() != 2)
    return emitOpError("multiplies tiles of two axes");
  auto logical = [](Value operand, bool transposed) {
    ArrayRef<int64_t> shape = shapeOf(operand);
    return std::array{shape[transposed], shape[!transposed]};
  };
  auto a = logical(getA(), getTransposeA()), b = logical(getB(), getTransposeB());
  a[1] *= packingOf(getA());
  b[0] *= packingOf(getB());
  if (a[1] != b[0] || a[0] != getM() || b[1] != getN() || a[1] == 0)
    return emitOpError() << "cannot multiply " << text(a) << " by " << text(b) << " into "
                         << text(getType().getShape());
  if (!getScales().empty() && failed(verifyScales(*this, a[1])))
    return failure();
  for (Value operand : {getA(), getB()}) {
    if (getScales().empty() &&
        isa<FloatType>(getElementTypeOrSelf(operand)) != isa<FloatType>(getType().getElementType()))
      return emitOpError("takes either floats or integers, not both");
    if (auto memory = dyn_cast<TypedValue<MemRefType>>(operand))
      if (failed(verifyWindow(*this, memory, {}, shapeOf(memory))))
        return failure();
  }
  auto holdsBytes = [](Value tile) { return getElementTypeOrSelf(tile).isSignlessInteger(8); };
  if (getInt4() && !(holdsBytes(getA()) && holdsBytes(getB())))
    return emitOpError("takes int4 operands as i8, with two values in each");
  auto isCount = [](int64_t warps) { return warps >= 1 && warps <= 32; };
  if (auto warps = getWarps(); warps && (warps->size() != 2 || !llvm::all_of(*warps, isCount)))
    return emitOpError("takes `warps` as rows and columns, each from 1 to 32");
  return verifyCommon(*this);
}

void MmaOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : getOperation()->getOpOperands())
    if (isa<MemRefType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
}

LogicalResult IotaOp::verify() {
  if (getAxis() >= getType().getRank())
    return emitOpError() << "has no axis " << int64_t(getAxis()) << " in " << getType();
  return verifyCommon(*this);
}

LogicalResult BroadcastOp::verify() {
  return success(succeeded(verifySameElements(*this, getSource(), getResult())) &&
                 succeeded(verifyDroppedAxis(*this, getResult(), getSource(), getAxis())));
}

LogicalResult ReduceOp::verify() {
  if (!getResult().getType().isSignlessIntOrFloat() && shapeOf(getResult()).empty())
    return emitOpError() << "cannot give " << getResult().getType();
  if (!getElementTypeOrSelf(getSource()).isSignlessIntOrFloat())
    return emitOpError("joins floats or signless integers");
  return success(succeeded(verifySameElements(*this, getSource(), getResult())) &&
                 succeeded(verifyDroppedAxis(*this, getSource(), getResult(), getAxis())));
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> from = shapeOf(getSource()), to = shapeOf(getResult());
  if (from.size() != 2 || !llvm::equal(llvm::reverse(from), to))
    return emitOpError() << "cannot turn " << text(from) << " into " << text(to);
  return verifySameElements(*this, getSource(), getResult());
}

LogicalResult ConvertLayoutOp::verify() {
  if (shapeOf(getSource()) != shapeOf(getResult()))
    return emitOpError("keeps the shape");
  return verifySameElements(*this, getSource(), getResult());
}

LogicalResult ReshapeOp::verify() {
  if (getSource().getType().getNumElements() != getType().getNumElements())
    return emitOpError() << "cannot turn " << text(shapeOf(getSource())) << " into "
                         << text(shapeOf(getResult()));
  if (LayoutAttr attribute = getOrderAttr()) {
    Layout order = attribute.getValue();
    if (!givesOffsets(order) || order.swizzle() || order.padding() ||
        ArrayRef(order.shape()) != getType().getShape())
      return emitOpError() << "needs an order of plain offsets for " << text(shapeOf(getResult()));
  }
  return verifySameElements(*this, getSource(), getResult());
}

LogicalResult UnpackOp::verify() {
  SmallVector<int64_t> shape(shapeOf(getSource()));
  if (failed(verifyCommon(*this)))
    return failure();
  if (getAxis() >= shape.size() || getType().getRank() != shape.size())
    return emitOpError() << "needs an axis " << int64_t(getAxis()) << " in two tiles of one rank";
  if (getInterleaved() && shape[getAxis()] % 4)
    return emitOpError("needs whole words of four bytes, if they are interleaved");
  shape[getAxis()] *= getValuesPerByte();
  if (!llvm::is_contained({2, 4, 8}, getValuesPerByte()) || ArrayRef(shape) != getType().getShape())
    return emitOpError() << "makes axis " << getAxis() << " of " << text(shapeOf(getSource()))
                         << " 2, 4 or 8 times as long, which does not give "
                         << text(shapeOf(getResult()));
  if (!isUnpackedType(getType().getElementType()))
    return emitOpError("widens to f16, bf16, f32, i8, i16 or i32");
  return success();
}

LogicalResult ToRegistersOp::verify() {
  return verifySameElements(*this, getSource(), getResult());
}

LogicalResult FromRegistersOp::verify() {
  return verifySameElements(*this, getSource(), getResult());
}

LogicalResult RandomOp::verify() {
  if (shapeOf(getCounters()) != shapeOf(getResult()))
    return emitOpError() << "gives a number for each of " << text(shapeOf(getCounters()))
                         << " counters, not " << text(shapeOf(getResult()));
  return verifyCommon(*this);
}

LogicalResult PrintOp::verify() {
  Type element = getElementTypeOrSelf(getSource());
  if (!element.isIndex() && element.getIntOrFloatBitWidth() > 64)
    return emitOpError("prints elements of at most 64 bits");
  return verifyCommon(*this);
}

LogicalResult AssertOp::verify() { return verifyCommon(*this); }

bool isAsyncCopy(Operation *op) { return isa<CopyOp, GatherCopyOp>(op) && op->hasAttr("async"); }

} // namespace heddle::tile
