// coalesced_gather_dma: AMD's direct loads into shared memory where they fit, and else plain ones.
#include "lowering/iree/ops/Lowerings.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::iree {
namespace {

Value elementOf(ImplicitLocOpBuilder &builder, Value container, ValueRange at) {
  if (isa<VectorType>(container.getType()))
    return vector::ExtractOp::create(builder, container, getAsOpFoldResult(at));
  if (isa<TensorType>(container.getType()))
    return tensor::ExtractOp::create(builder, container, at);
  return memref::LoadOp::create(builder, container, at);
}

/// Where the destination's element `at` comes from.
SmallVector<Value> sourceOf(ImplicitLocOpBuilder &builder, CoalescedGatherDmaOp op, ValueRange at) {
  SmallVector<Value> from(at);
  for (auto [dim, list] : llvm::enumerate(op.getIndices()))
    from[dim] = getValueOrCreateCastToIndexLike(builder, builder.getLoc(), builder.getIndexType(),
                                                elementOf(builder, list, at[dim]));
  return from;
}

Value read(ImplicitLocOpBuilder &builder, CoalescedGatherDmaOp op, ValueRange at) {
  SmallVector<Value> from = sourceOf(builder, op, at);
  if (!op.getInBounds())
    return elementOf(builder, op.getSource(), from);
  Value isInside = arith::ConstantIntOp::create(builder, true, 1);
  for (auto [dim, isPromised] : llvm::enumerate(op.getInBounds()->getAsValueRange<BoolAttr>())) {
    if (isPromised)
      continue;
    Value extent = linalg::createOrFoldDimOp(builder, builder.getLoc(), op.getSource(), dim);
    Value fits = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, from[dim], extent);
    isInside = builder.createOrFold<arith::AndIOp>(isInside, fits);
  }
  Type type = getElementTypeOrSelf(op.getSource());
  auto choice = scf::IfOp::create(builder, type, isInside, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(builder, elementOf(builder, op.getSource(), from));
  builder.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(builder,
                       Value(arith::ConstantOp::create(builder, builder.getZeroAttr(type))));
  return choice.getResult(0);
}

/// Every lane describes the whole result, so they all agree.
void lowerOnTensors(CoalescedGatherDmaOp op) {
  Operation *parent = op->getParentOp();
  bool isParallel = isa<InParallelOpInterface>(parent);
  ImplicitLocOpBuilder builder(op.getLoc(), isParallel ? parent : op);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, op.getLoc(), op.getInit());
  Value gathered = tensor::GenerateOp::create(
      builder, op.getInit().getType(), decomposeMixedValues(sizes).second,
      [&](OpBuilder &outer, Location location, ValueRange at) {
        ImplicitLocOpBuilder nested(location, outer);
        tensor::YieldOp::create(nested, read(nested, op, at));
      });
  builder.setInsertionPoint(op);
  if (isParallel)
    tensor::ParallelInsertSliceOp::create(
        builder, gathered, op.getInit(),
        SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(0)), sizes,
        SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
  if (op.getResult())
    op.getResult().replaceAllUsesWith(gathered);
}

/// The elements that a lane moves in the widest direct load that tiles the rows, or 0.
int64_t directLength(CoalescedGatherDmaOp op, const Target &target) {
  auto source = cast<MemRefType>(op.getSource().getType()),
       init = cast<MemRefType>(op.getInit().getType());
  if (op.getInBounds() || std::ssize(op.getIndices()) == init.getRank() || !init.hasStaticShape() ||
      !source.isLastDimUnitStride() || !init.isLastDimUnitStride() || source.getMemorySpace() ||
      !gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(init) ||
      !init.getElementType().isIntOrFloat())
    return 0;
  for (int bits : llvm::reverse(target.iree.dmaBits))
    if (int64_t length = bits / init.getElementTypeBitWidth();
        length && init.getShape().back() % (length * target.subgroupSize) == 0)
      return length;
  return 0;
}

void lowerOnBuffers(CoalescedGatherDmaOp op, const Target &target) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  SmallVector<OpFoldResult> sizes = memref::getMixedSizes(builder, op.getLoc(), op.getInit());
  Value count = constant(1);
  for (Value size : getValueOrCreateConstantIndexOp(builder, op.getLoc(), sizes))
    count = builder.createOrFold<arith::MulIOp>(count, size);

  // A direct load takes one destination for the subgroup, and puts the lanes side by side there.
  int64_t length = directLength(op, target);
  Value first = length ? constant(0) : op.getLane();
  auto loop = scf::ForOp::create(builder, first, count,
                                 constant(std::max<int64_t>(length, 1) * target.subgroupSize));
  builder.setInsertionPointToStart(loop.getBody());
  SmallVector<Value> at(
      affine::AffineDelinearizeIndexOp::create(builder, loop.getInductionVar(), sizes)
          .getResults());
  if (!length) {
    memref::StoreOp::create(builder, read(builder, op, at), op.getInit(), at);
    return;
  }
  SmallVector<Value> from = sourceOf(builder, op, at);
  from.back() = arith::AddIOp::create(
      builder, from.back(), arith::MulIOp::create(builder, op.getLane(), constant(length)));
  amdgpu::GatherToLDSOp::create(builder, op.getSource(), from, op.getInit(), at,
                                VectorType::get(length, getElementTypeOrSelf(op.getInit())));
}

} // namespace

LogicalResult lowerGatherDma(CoalescedGatherDmaOp op, const Target &target) {
  auto init = cast<ShapedType>(op.getInit().getType());
  if (cast<ShapedType>(op.getSource().getType()).getRank() != init.getRank() || !init.getRank())
    return cannotRun(op) << "unless source and destination have one rank, of at least 1";
  // The verifier makes every list as long as the first dimension, but list i runs along i.
  for (size_t dim = 1; dim < op.getIndices().size(); ++dim)
    if (init.isDynamicDim(dim) || init.getDimSize(dim) > init.getDimSize(0))
      return cannotRun(op) << "with fewer indices than dimension " << dim << " has elements";
  if (isa<TensorType>(init))
    lowerOnTensors(op);
  else
    lowerOnBuffers(op, target);
  op.erase();
  return success();
}

} // namespace heddle::iree
