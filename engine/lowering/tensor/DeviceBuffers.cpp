#include "lowering/tensor/DeviceBuffers.h"

#include "lowering/host/Temporaries.h"
#include "lowering/tensor/Views.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using bufferization::ToBufferOp;
using bufferization::ToTensorOp;

namespace heddle::tensors {
namespace {

/// Whether host code leaves the elements alone, but for ops that `isAllowed`.
bool onlyKernelsTouch(Value memory, function_ref<bool(Operation *)> isAllowed = nullptr) {
  return llvm::all_of(memory.getUsers(), [&](Operation *user) {
    if (user->getParentOfType<gpu::LaunchOp>())
      return true;
    if (isa<memref::ReinterpretCastOp, memref::SubViewOp, memref::ExpandShapeOp,
            memref::CollapseShapeOp, memref::CastOp>(user))
      return onlyKernelsTouch(user->getResult(0));
    if (auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(user))
      return metadata.getBaseBuffer().use_empty();
    return isa<memref::DimOp, gpu::MemcpyOp, gpu::MemsetOp>(user) || (isAllowed && isAllowed(user));
  });
}

bool isForKernels(Operation *user) {
  auto view = dyn_cast<ToBufferOp>(user);
  return view && view.getReadOnly() && view.getType() == memoryTypeOf(view.getTensor()) &&
         onlyKernelsTouch(view);
}

bool kernelsRead(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    return isForKernels(user) || (isReshape(user) && kernelsRead(user->getResult(0)));
  });
}

class Mover {
public:
  Mover(func::FuncOp function, bool isCalled)
      : b(function.getLoc(), function), isCalled(isCalled) {}

  /// A kernel's result, or the program's own scratch.
  void moveBuffer(memref::AllocOp alloc) {
    MemRefType type = alloc.getType();
    auto tensors = llvm::filter_to_vector(alloc->getUsers(), llvm::IsaPred<ToTensorOp>);
    auto isOwn = [](Operation *user) {
      auto tensor = dyn_cast<ToTensorOp>(user);
      return tensor ? tensor.getRestrict() && tensor.getWritable() : isa<memref::DeallocOp>(user);
    };
    if (!type.getLayout().isIdentity() || type.getMemorySpace() || tensors.size() > 1 ||
        !onlyKernelsTouch(alloc, isOwn))
      return;
    moveTo(alloc);
    Value memory = allocate(type, alloc.getDynamicSizes());
    for (Operation *user : llvm::make_early_inc_range(alloc->getUsers()))
      if (isa<memref::DeallocOp>(user))
        user->erase();
    alloc.replaceAllUsesWith(memory);
    alloc.erase();
    for (Operation *tensor : tensors) {
      redirect(tensor->getResult(0), memory, /*isOnHostToo=*/false);
      tensor->erase();
    }
  }

  /// A tensor that needs no kernel: a constant, or one that is filled or empty.
  void makeOnDevice(Operation *source) {
    Value tensor = source->getResult(0);
    if (!kernelsRead(tensor))
      return;
    moveTo(source);
    MemRefType type = memoryTypeOf(tensor);
    auto fill = dyn_cast<linalg::FillOp>(source);
    SmallVector<Value> sizes;
    for (int axis : llvm::seq<int>(type.getRank()))
      if (type.isDynamicDim(axis))
        sizes.push_back(fill ? b.createOrFold<tensor::DimOp>(fill.output(), axis)
                             : cast<tensor::EmptyOp>(source).getDynamicSize(axis));
    Value memory = allocate(type, sizes);
    redirect(tensor, memory, /*isOnHostToo=*/true);
    b.setInsertionPointAfter(source);
    if (fill) {
      gpu::MemsetOp::create(b, Type(), ValueRange(), memory, fill.value());
    } else if (isa<arith::ConstantOp>(source)) {
      Value contents = ToBufferOp::create(b, type, tensor, /*read_only=*/true);
      memory.getDefiningOp()->removeAttr(kTemporaryAttr);
      for (Operation *op : {memory.getDefiningOp(),
                            &*gpu::MemcpyOp::create(b, Type(), ValueRange(), memory, contents)})
        op->setAttr(kConstantAttr, b.getUnitAttr());
    }
  }

private:
  void moveTo(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  }

  Value allocate(MemRefType type, ValueRange sizes) {
    auto alloc = gpu::AllocOp::create(b, type, Type(), ValueRange(), sizes, ValueRange());
    alloc->setAttr(kTemporaryAttr, b.getUnitAttr());
    return alloc.getMemref();
  }

  Value asTensor(Value memory, Value like) {
    return ToTensorOp::create(b, like.getType(), memory, /*restrict=*/true, /*writable=*/true);
  }

  Value copyToHost(Value tensor, Value memory) {
    b.setInsertionPointAfterValue(tensor);
    Value copy = memref::AllocOp::create(b, memref::getMixedSizes(b, b.getLoc(), memory),
                                         getElementTypeOrSelf(memory));
    gpu::MemcpyOp::create(b, Type(), ValueRange(), copy, memory);
    return asTensor(b.createOrFold<memref::CastOp>(memory.getType(), copy), tensor);
  }

  /// Gives the uses of a tensor the device memory that holds it.
  void redirect(Value tensor, Value memory, bool isOnHostToo) {
    Value onHost;
    for (OpOperand &use : llvm::make_early_inc_range(tensor.getUses())) {
      Operation *user = use.getOwner();
      moveTo(user);
      auto store = dyn_cast<bufferization::MaterializeInDestinationOp>(user);
      auto destination = store ? dyn_cast<MemRefType>(store.getDest().getType()) : nullptr;
      if (isForKernels(user)) {
        user->replaceAllUsesWith(ValueRange(memory));
        user->erase();
      } else if (isReshape(user)) {
        redirect(user->getResult(0), viewLike(b, user, memory), isOnHostToo);
        if (user->use_empty())
          user->erase();
      } else if (isOnHostToo) {
        continue;
      } else if (auto size = dyn_cast<tensor::DimOp>(user)) {
        size.replaceAllUsesWith(memref::DimOp::create(b, memory, size.getIndex()).getResult());
        size.erase();
      } else if (destination && destination.getLayout().isIdentity()) {
        gpu::MemcpyOp::create(b, Type(), ValueRange(), store.getDest(), memory);
        store.erase();
      } else if (isa<func::ReturnOp>(user) && !isCalled) {
        use.set(asTensor(memory, tensor));
      } else {
        use.set(onHost = onHost ? onHost : copyToHost(tensor, memory));
      }
    }
  }

  ImplicitLocOpBuilder b;
  bool isCalled;
};

} // namespace

void keepOnDevice(func::FuncOp function, bool isCalled) {
  SmallVector<Operation *> sources;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto fill = dyn_cast<linalg::FillOp>(op);
    bool isTensor = op->getNumResults() == 1 && isa<RankedTensorType>(op->getResult(0).getType());
    if (isa<memref::AllocOp>(op) || (isTensor && isa<tensor::EmptyOp, arith::ConstantOp>(op)) ||
        (isTensor && fill && fill.value().getType() == getElementTypeOrSelf(fill.output())))
      sources.push_back(op);
    return isa<gpu::LaunchOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  Mover mover(function, isCalled);
  for (Operation *source : sources)
    if (auto alloc = dyn_cast<memref::AllocOp>(source))
      mover.moveBuffer(alloc);
    else
      mover.makeOnDevice(source);
}

} // namespace heddle::tensors
