#include "dialects/Diagnostics.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// NVIDIA gives a kernel more than this only as dynamic memory.
constexpr int64_t kNvidiaStaticLimit = 48 * 1024;
/// Enough for any instruction, and what the start of dynamic memory has.
constexpr int64_t kBufferAlignment = 1024;

template <typename Alloc>
LogicalResult makeStatic(Alloc alloc, const Target &target) {
  if (!isWorkgroupMemory(alloc.getType()))
    return success();
  if (!alloc.getType().hasStaticShape())
    return emitError(alloc.getLoc(), Code::Unsupported)
           << "a workgroup buffer needs a constant size, or a view of gpu.dynamic_shared_memory";
  alloc.replaceAllUsesWith(
      ThreadBuilder(alloc, target).sharedBuffer(alloc.getType(), alloc.getAlignmentAttr()));
  alloc.erase();
  return success();
}

/// Moves the kernel's own static buffers to the front of its dynamic memory.
class DynamicPlacement {
public:
  DynamicPlacement(gpu::GPUFuncOp kernel, const Target &target)
      : kernel(kernel), b(&kernel.front().front(), target),
        bytesType(MemRefType::get({ShapedType::kDynamic}, b.getI8Type(), AffineMap(),
                                  b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup))) {
  }

  void run() {
    SmallVector<gpu::DynamicSharedMemoryOp> ownUses;
    kernel.walk([&](gpu::DynamicSharedMemoryOp op) { ownUses.push_back(op); });
    memory = gpu::DynamicSharedMemoryOp::create(b, bytesType);
    moveAttributions();
    moveGlobals();
    Value rest = memref::ViewOp::create(b, bytesType, memory, b.value(used),
                                        b.value(b.target.maxSharedBytes - used));
    for (gpu::DynamicSharedMemoryOp op : ownUses)
      op.replaceAllUsesWith(rest);
    auto reserved = kernel->getAttrOfType<IntegerAttr>(kReservedSharedBytesAttr);
    kernel->setAttr(kReservedSharedBytesAttr,
                    b.getI64IntegerAttr(used + (reserved ? reserved.getInt() : 0)));
    for (Operation *op : obsolete)
      op->erase();
  }

private:
  /// Null if a view cannot have the type.
  Value place(MemRefType type) {
    if (!type.getLayout().isIdentity() || type.getNumElements() == 0)
      return {};
    MemRefType viewType = MemRefType::Builder(type).setMemorySpace(bytesType.getMemorySpace());
    Value view = memref::ViewOp::create(b, viewType, memory, b.value(used), ValueRange());
    used += llvm::alignTo(type.getNumElements() * elementBytes(type.getElementType()),
                          kBufferAlignment);
    return viewType == type ? view : memref::MemorySpaceCastOp::create(b, type, view);
  }

  void moveAttributions() {
    for (BlockArgument buffer : kernel.getWorkgroupAttributions())
      if (!cast<MemRefType>(buffer.getType()).getLayout().isIdentity())
        return;
    for (BlockArgument buffer : kernel.getWorkgroupAttributions())
      if (Value view = place(cast<MemRefType>(buffer.getType())))
        buffer.replaceAllUsesWith(view);
      else
        buffer.replaceAllUsesWith(b.sharedBuffer(cast<MemRefType>(buffer.getType())));
    kernel.front().eraseArguments(kernel.getFirstWorkgroupAttributionIndex(),
                                  kernel.getNumWorkgroupAttributions());
    kernel->setAttr(kernel.getNumWorkgroupAttributionsAttrName(), b.getI64IntegerAttr(0));
    kernel.removeWorkgroupAttribAttrsAttr();
  }

  void moveGlobals() {
    llvm::MapVector<StringRef, SmallVector<memref::GetGlobalOp>> uses;
    DenseSet<StringRef> usedByCallees;
    walkWithCallees(kernel, [&](Operation *op) {
      auto use = dyn_cast<memref::GetGlobalOp>(op);
      if (use && !kernel->isAncestor(op))
        usedByCallees.insert(use.getName());
      else if (use && isWorkgroupMemory(use.getType()))
        uses[use.getName()].push_back(use);
    });
    for (auto &[name, ops] : uses)
      if (Value view = usedByCallees.contains(name) ? Value() : place(ops.front().getType()))
        for (memref::GetGlobalOp op : ops) {
          op.replaceAllUsesWith(view);
          obsolete.push_back(op);
        }
  }

  gpu::GPUFuncOp kernel;
  ThreadBuilder b;
  MemRefType bytesType;
  Value memory;
  int64_t used = 0;
  SmallVector<Operation *> obsolete;
};

/// Such code would still take the start of dynamic memory for its own.
bool reachesDynamicMemoryIndirectly(gpu::GPUFuncOp kernel) {
  bool found = false;
  walkWithCallees(kernel, [&](Operation *op) {
    auto global = dyn_cast<memref::GetGlobalOp>(op);
    found |=
        (isa<gpu::DynamicSharedMemoryOp>(op) && !kernel->isAncestor(op)) ||
        (global && isWorkgroupMemory(global.getType()) && global.getType().getNumElements() == 0);
  });
  return found;
}

} // namespace

LogicalResult makeSharedBuffersStatic(gpu::GPUModuleOp kernels, const Target &target) {
  WalkResult walk = kernels.walk([&](Operation *op) {
    if (auto dealloc = dyn_cast<memref::DeallocOp>(op);
        dealloc && isWorkgroupMemory(dealloc.getMemref().getType())) {
      op->erase();
      return WalkResult::advance();
    }
    return TypeSwitch<Operation *, WalkResult>(op)
        .Case<memref::AllocOp, memref::AllocaOp>(
            [&](auto alloc) { return makeStatic(alloc, target); })
        .Default([](Operation *) { return WalkResult::advance(); });
  });
  return failure(walk.wasInterrupted());
}

LogicalResult placeSharedMemory(gpu::GPUModuleOp kernels, const Target &target) {
  for (auto kernel : kernels.getOps<gpu::GPUFuncOp>())
    if (target.isNvidia() && kernel.isKernel() && staticSharedBytes(kernel) > kNvidiaStaticLimit &&
        !reachesDynamicMemoryIndirectly(kernel))
      DynamicPlacement(kernel, target).run();
  return success();
}

} // namespace heddle
