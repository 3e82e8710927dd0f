#include "lowering/tile/hopper/MappedView.h"

#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace heddle::tile {
namespace {

BlockArgument asParameter(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto kernel = argument ? dyn_cast<gpu::GPUFuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  return kernel && argument.getArgNumber() < kernel.getNumArguments() ? argument : nullptr;
}

/// False if the launch cannot tell the size from its arguments.
bool takeExtent(MapAxis &axis, OpFoldResult size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size)) {
    axis = {axis.source, MapAxis::kConstant, *constant};
    return true;
  }
  auto dim = cast<Value>(size).getDefiningOp<memref::DimOp>();
  BlockArgument holder = asParameter(dim ? dim.getSource() : cast<Value>(size));
  if (!holder || (dim && (!dim.getConstantIndex() || !isa<MemRefType>(holder.getType()))))
    return false;
  axis = {axis.source, holder.getArgNumber(), dim ? *dim.getConstantIndex() : 0};
  return true;
}

const char *narrow(MappedView &view, memref::SubViewOp part) {
  llvm::SmallBitVector dropped = part.getDroppedDims();
  SmallVector<MapAxis> own(ArrayRef(view.axes).drop_front(view.fixed.size())), kept;
  view.axes.truncate(view.fixed.size());
  for (auto [position, axis, offset, size, stride] :
       llvm::enumerate(own, part.getMixedOffsets(), part.getMixedSizes(), part.getMixedStrides())) {
    if (dropped[position]) {
      view.axes.push_back(axis);
      view.fixed.push_back(offset);
    } else if (!isZeroInteger(offset) || !isOneInteger(stride)) {
      return "its view skips elements of an axis that it keeps; add that offset to the indices";
    } else if (!takeExtent(kept.emplace_back(axis), size)) {
      return "a size of its view is neither a constant, an argument, nor a size of an argument";
    }
  }
  view.axes.append(kept);
  return nullptr;
}

/// In the kernel's arguments. Null if it depends on anything else.
AffineExpr expressionOf(OpFoldResult number, MLIRContext *context) {
  if (std::optional<int64_t> constant = getConstantIntValue(number))
    return getAffineConstantExpr(*constant, context);
  if (BlockArgument argument = asParameter(cast<Value>(number)))
    return getAffineSymbolExpr(argument.getArgNumber(), context);
  Operation *op = cast<Value>(number).getDefiningOp();
  if (isa_and_nonnull<arith::ExtSIOp>(op) ||
      (isa_and_nonnull<arith::IndexCastOp>(op) && op->getResult(0).getType().isIndex()))
    return expressionOf(op->getOperand(0), context);
  if (!isa_and_nonnull<arith::AddIOp, arith::MulIOp>(op) || !op->getResult(0).getType().isIndex())
    return nullptr;
  AffineExpr left = expressionOf(op->getOperand(0), context),
             right = expressionOf(op->getOperand(1), context);
  return !left || !right ? nullptr : isa<arith::AddIOp>(op) ? left + right : left * right;
}

const char *traceCast(memref::ReinterpretCastOp op, MappedView &view) {
  MLIRContext *context = op.getContext();
  auto type = dyn_cast<MemRefType>(op.getSource().getType());
  view.argument = asParameter(op.getSource());
  if (!view.argument || !type || !type.getLayout().isIdentity() || isWorkgroupMemory(type))
    return "its memory is a cast of something other than a dense argument of the kernel";
  SmallVector<OpFoldResult> sizes = op.getMixedSizes(), strides = op.getMixedStrides();
  if (OpFoldResult offset = op.getMixedOffsets().front(); !isZeroInteger(offset)) {
    view.fixed.push_back(offset);
    view.fixedUnit = std::max<int64_t>(16 / elementBytes(type.getElementType()), 1);
    sizes.insert(sizes.begin(), Builder(context).getIndexAttr(kLargestTmaExtent));
    strides.insert(strides.begin(), Builder(context).getIndexAttr(view.fixedUnit));
  }
  if (sizes.size() > 5 || elementBytes(type.getElementType()) > 4)
    return "a tensor map has at most 5 axes, and elements of at most 4 bytes";
  // A launch with an extent that is not positive takes the general kernel.
  for (OpFoldResult &size : sizes)
    if (auto value = dyn_cast<Value>(size))
      if (auto clamp = value.getDefiningOp<arith::MaxSIOp>();
          clamp && isZeroInteger(clamp.getRhs()))
        size = clamp.getLhs();
  sizes.append(strides);
  auto numbers =
      llvm::map_to_vector(sizes, [&](OpFoldResult each) { return expressionOf(each, context); });
  if (llvm::is_contained(numbers, AffineExpr()))
    return "a size or a stride of its view is no sum of products of the kernel's arguments";
  view.shape = AffineMap::inferFromExprList(ArrayRef<AffineExpr>(numbers), context).front();
  return nullptr;
}

const char *trace(Value memory, MappedView &view) {
  Operation *op = memory.getDefiningOp();
  if (isa_and_nonnull<memref::CastOp, memref::SubViewOp, memref::TransposeOp>(op)) {
    if (const char *reason = trace(op->getOperand(0), view))
      return reason;
    SmallVector<MapAxis> own(ArrayRef(view.axes).drop_front(view.fixed.size()));
    if (auto turn = dyn_cast<memref::TransposeOp>(op))
      for (size_t axis = 0; axis < own.size(); ++axis)
        view.axes[view.fixed.size() + axis] = own[turn.getPermutation().getDimPosition(axis)];
    return isa<memref::SubViewOp>(op) ? narrow(view, cast<memref::SubViewOp>(op)) : nullptr;
  }
  auto type = dyn_cast<MemRefType>(memory.getType());
  if (view.argument = asParameter(memory); !view.argument || !type || isWorkgroupMemory(type))
    return "its memory is not an argument of the kernel, or a subview or transpose of one";
  if (type.getRank() > 5 || elementBytes(type.getElementType()) > 4)
    return "a tensor map has at most 5 axes, and elements of at most 4 bytes";
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    view.axes.push_back({axis, view.argument.getArgNumber(), axis});
  return nullptr;
}

} // namespace

std::optional<MappedView> MappedView::of(Value memory, const char **reason) {
  MappedView view;
  auto cast = memory.getDefiningOp<memref::ReinterpretCastOp>();
  const char *obstacle = cast ? traceCast(cast, view) : trace(memory, view);
  if (reason)
    *reason = obstacle;
  return obstacle ? std::nullopt : std::optional(view);
}

SmallVector<Value> MappedView::coordinatesOf(ValueRange indices) const {
  SmallVector<Value> values = decomposeMixedValues(fixed).second;
  llvm::append_range(values, indices);
  return values;
}

SmallVector<Value> MappedView::originOf(KernelBuilder &b, ValueRange indices,
                                        const IRMapping &copies) const {
  SmallVector<Value> origin = getValueOrCreateConstantIndexOp(b, b.getLoc(), fixed);
  llvm::append_range(origin, indices);
  for (Value &index : origin)
    index = copies.lookupOrDefault(index);
  if (fixedUnit > 1)
    origin[0] = b.value(b.index(origin[0]) / fixedUnit);
  origin.append(
      b.values(Indices((shape ? shape.getNumResults() / 2 : axes.size()) - origin.size())));
  return origin;
}

} // namespace heddle::tile
