#include "lowering/tensor/Views.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// Null if no strides can describe it.
MemRefType typeOfView(Operation *view, MemRefType source) {
  ArrayRef<int64_t> shape = cast<ShapedType>(view->getResult(0).getType()).getShape();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view))
    return memref::SubViewOp::inferRankReducedResultType(
        shape, source, slice.getMixedOffsets(), slice.getMixedSizes(), slice.getMixedStrides());
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view))
    return memref::ExpandShapeOp::computeExpandedType(source, shape,
                                                      expand.getReassociationIndices())
        .value_or(nullptr);
  if (isa<tensor::CastOp>(view))
    return source.getLayout().isIdentity() ? source.clone(shape) : nullptr;
  auto groups = cast<tensor::CollapseShapeOp>(view).getReassociationIndices();
  return memref::CollapseShapeOp::isGuaranteedCollapsible(source, groups)
             ? memref::CollapseShapeOp::computeCollapsedType(source, groups)
             : nullptr;
}

/// Null unless it is a strided view.
MemRefType stridedTypeOf(Value tensor) {
  Operation *view = tensor.getDefiningOp();
  if (view && view->hasAttr(kViewAttr))
    return typeOfView(view, memoryTypeOf(view->getOperand(0)));
  MemRefType source = view && isReshape(view) ? stridedTypeOf(view->getOperand(0)) : nullptr;
  return source ? typeOfView(view, source) : nullptr;
}

} // namespace

MemRefType memoryTypeOf(Value array) {
  if (auto memref = dyn_cast<MemRefType>(array.getType()))
    return memref;
  if (array.hasOneUse() && array.user_begin()->hasAttr(kInPlaceAttr))
    return cast<MemRefType>(array.user_begin()->getOperand(1).getType());
  auto shaped = cast<ShapedType>(array.getType());
  MemRefType strided = stridedTypeOf(array);
  return strided ? strided : MemRefType::get(shaped.getShape(), shaped.getElementType());
}

bool isReshape(Operation *op) {
  return isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op) &&
         isa<RankedTensorType>(op->getOperand(0).getType()) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

bool isStridedView(Value tensor) { return bool(stridedTypeOf(tensor)); }

Value viewLike(OpBuilder &b, Operation *view, Value memory) {
  MemRefType type = typeOfView(view, cast<MemRefType>(memory.getType()));
  Location place = view->getLoc();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view))
    return memref::SubViewOp::create(b, place, type, memory, slice.getMixedOffsets(),
                                     slice.getMixedSizes(), slice.getMixedStrides());
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view))
    return memref::ExpandShapeOp::create(b, place, type, memory, expand.getReassociationIndices(),
                                         expand.getMixedOutputShape());
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(view))
    return memref::CollapseShapeOp::create(b, place, type, memory,
                                           collapse.getReassociationIndices());
  return memref::CastOp::create(b, place, type, memory);
}

} // namespace heddle::tensors
