#include "lowering/tensor/DeviceBuffers.h"

#include "lowering/host/Temporaries.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

bool onlyKernelsTouch(Value memory, Operation *except) {
  return llvm::all_of(memory.getUsers(), [&](Operation *user) {
    if (isa<memref::ReinterpretCastOp>(user))
      return onlyKernelsTouch(user->getResult(0), except);
    if (auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(user))
      return metadata.getBaseBuffer().use_empty();
    return user == except || isa<memref::DimOp>(user) || user->getParentOfType<gpu::LaunchOp>();
  });
}

} // namespace

void keepOnDevice(bufferization::ToTensorOp result) {
  auto alloc = result.getBuffer().getDefiningOp<memref::AllocOp>();
  auto staysThere = [&](Operation *user) {
    auto view = dyn_cast<bufferization::ToBufferOp>(user);
    return alloc->getBlock()->findAncestorOpInBlock(*user) &&
           (isa<tensor::DimOp>(user) ||
            (view && view.getReadOnly() && view.getType() == alloc.getType() &&
             onlyKernelsTouch(view, nullptr)));
  };
  if (!alloc || !onlyKernelsTouch(alloc, result) || !llvm::all_of(result->getUsers(), staysThere))
    return;

  IRRewriter rewriter(alloc);
  Value memory = gpu::AllocOp::create(rewriter, alloc.getLoc(), alloc.getType(), Type(),
                                      ValueRange(), alloc.getDynamicSizes(), ValueRange())
                     .getMemref();
  memory.getDefiningOp()->setAttr(kTemporaryAttr, rewriter.getUnitAttr());
  for (Operation *user : llvm::make_early_inc_range(result->getUsers())) {
    rewriter.setInsertionPoint(user);
    if (auto size = dyn_cast<tensor::DimOp>(user))
      rewriter.replaceOpWithNewOp<memref::DimOp>(size, memory, size.getIndex());
    else
      rewriter.replaceOp(user, memory);
  }
  rewriter.setInsertionPoint(alloc->getBlock()->getTerminator());
  gpu::DeallocOp::create(rewriter, alloc.getLoc(), Type(), ValueRange(), memory);
  rewriter.eraseOp(result);
  rewriter.replaceOp(alloc, memory);
}

} // namespace heddle::tensors
