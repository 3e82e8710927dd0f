#include "backends/amd/GpuOps.h"

#include "backends/llvm/Lowering.h"
#include "dialects/gpu/NewerOps.h"
#include "hardware/Target.h"
#include "lowering/gpu/ThreadBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr unsigned kWorkgroupSpace = AddressSpaces().workgroup;
constexpr unsigned kConstantSpace = 4;

/// Where the run time puts launch sizes behind a kernel's arguments, from code object 5 on.
constexpr int kBlockCountOffset = 0;
constexpr int kGroupSizeOffset = 12;

class Lowering {
public:
  Lowering(Operation *op, const Target &target) : b(op, target), target(target) {}

  SmallVector<Value> lower(gpu::GridDimOp op) {
    return {hiddenArgument(kBlockCountOffset, op.getDimension(), 32)};
  }

  SmallVector<Value> lower(gpu::BlockDimOp op) {
    return {hiddenArgument(kGroupSizeOffset, op.getDimension(), 16)};
  }

  SmallVector<Value> lower(gpu::ShuffleOp op) {
    auto [lane, valid] = b.shuffleSource(op);
    Value address = b.make<arith::ShLIOp>(lane, b.i32(2));
    Value bits = b.make<arith::BitcastOp>(b.getI32Type(), op.getValue());
    bits = ROCDL::DsBpermuteOp::create(b, b.getI32Type(), address, bits);
    return {b.make<arith::BitcastOp>(op.getValue().getType(), bits), valid};
  }

  SmallVector<Value> lower(BallotOp op) {
    Value votes =
        ROCDL::BallotOp::create(b, b.getIntegerType(target.subgroupSize), op.getPredicate());
    return {b.resize(votes, op.getType())};
  }

  SmallVector<Value> lower(gpu::BarrierOp) {
    fenced("workgroup", [&] { call("llvm.amdgcn.s.barrier"); });
    return {};
  }

  SmallVector<Value> lower(InitializeNamedBarrierOp op) {
    auto kernels = op->getParentOfType<gpu::GPUModuleOp>();
    OpBuilder detached(b.getContext());
    auto type = LLVM::LLVMTargetExtType::get(b.getContext(), "amdgcn.named.barrier", {}, {0});
    auto barrier = LLVM::GlobalOp::create(detached, b.getLoc(), type, /*isConstant=*/false,
                                          LLVM::Linkage::Internal, "named_barrier", Attribute(),
                                          /*alignment=*/0, kWorkgroupSpace);
    SymbolTable(kernels).insert(barrier, kernels.getBody()->begin());
    Value address = LLVM::AddressOfOp::create(b, barrier);
    call("llvm.amdgcn.s.barrier.init", {address, op.getMemberCount()});
    return {b.reinterpret(LLVM::PtrToIntOp::create(b, b.getI32Type(), address), op.getType())};
  }

  SmallVector<Value> lower(ScopedBarrierOp op) {
    bool isSubgroup = op.getScope() == BarrierScope::Subgroup;
    auto synchronize = [&] {
      if (!op.getNamedBarrier())
        return call(isSubgroup ? "llvm.amdgcn.wave.barrier" : "llvm.amdgcn.s.barrier");
      Value address =
          LLVM::IntToPtrOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), kWorkgroupSpace),
                                   b.reinterpret(op.getNamedBarrier(), b.getI32Type()));
      call("llvm.amdgcn.s.barrier.join", {address});
      // A count of 0 keeps the one that the barrier was given.
      call("llvm.amdgcn.s.barrier.signal.var", {address, b.i32(0)});
      call("llvm.amdgcn.s.barrier.wait", {arith::ConstantIntOp::create(b, 1, 16)});
    };
    bool global = op.fences(gpu::AddressSpace::Global);
    bool local = op.fences(gpu::AddressSpace::Workgroup);
    if (global || local)
      fenced(isSubgroup ? "wavefront" : "workgroup", synchronize,
             global == local ? ""
             : global        ? "global"
                             : "local");
    else
      synchronize();
    return {};
  }

private:
  Value hiddenArgument(int offset, gpu::Dimension axis, int bits) {
    Type pointer = LLVM::LLVMPointerType::get(b.getContext(), kConstantSpace);
    Value base = LLVM::CallIntrinsicOp::create(
                     b, pointer, b.getStringAttr("llvm.amdgcn.implicitarg.ptr"), ValueRange())
                     .getResult(0);
    Value address = LLVM::GEPOp::create(b, pointer, b.getI8Type(), base,
                                        LLVM::GEPArg(offset + int(axis) * bits / 8));
    return b.resize(LLVM::LoadOp::create(b, b.getIntegerType(bits), address), b.getIndexType());
  }

  void call(StringRef intrinsic, ArrayRef<Value> operands = {}) {
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr(intrinsic), operands);
  }

  void fenced(StringRef scope, function_ref<void()> synchronize, StringRef onlySpace = "") {
    auto fence = [&](LLVM::AtomicOrdering ordering) {
      auto op = LLVM::FenceOp::create(b, ordering, scope);
      if (!onlySpace.empty())
        op->setDiscardableAttr(LLVM::LLVMDialect::getMmraAttrName(),
                               b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", onlySpace));
    };
    fence(LLVM::AtomicOrdering::release);
    synchronize();
    fence(LLVM::AtomicOrdering::acquire);
  }

  ThreadBuilder b;
  const Target &target;
};

} // namespace

void lowerGpuOpsToRocdl(gpu::GPUModuleOp kernels, const Target &target) {
  IRRewriter rewriter(kernels.getContext());
  kernels.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<gpu::GridDimOp, gpu::BlockDimOp, gpu::ShuffleOp, gpu::BarrierOp, BallotOp,
              InitializeNamedBarrierOp, ScopedBarrierOp>(
            [&](auto typed) { rewriter.replaceOp(op, Lowering(op, target).lower(typed)); });
  });
}

} // namespace heddle
