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
  const char *obstacle = trace(memory, view);
  if (reason)
    *reason = obstacle;
  return obstacle ? std::nullopt : std::optional(view);
}

SmallVector<Value> MappedView::coordinatesOf(ValueRange indices) const {
  SmallVector<Value> values = decomposeMixedValues(fixed).second;
  llvm::append_range(values, indices);
  return values;
}

SmallVector<Value> MappedView::originOf(KernelBuilder &b, ValueRange indices) const {
  SmallVector<Value> origin = getValueOrCreateConstantIndexOp(b, b.getLoc(), fixed);
  llvm::append_range(origin, indices);
  origin.append(b.values(Indices(axes.size() - origin.size())));
  return origin;
}

} // namespace heddle::tile
