#include "backends/nvidia/SubgroupOps.h"

#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int kWarpSize = 32;

/// Barrier 0 is gpu.barrier's. Named ones count down from here, away from hand-picked numbers.
constexpr int kLastBarrier = 15;
/// A !gpu.named_barrier is an i32: the barrier's number, and above it the count of threads.
constexpr int kBarrierBits = 4;

class Lowering {
public:
  explicit Lowering(Operation *op) : b(op->getLoc(), op), i32(b.getI32Type()) {}

  /// shfl.sync is undefined for a lane outside its mask, so lanes beyond the width get a mask of
  /// their own. Upstream also clamps `up` to the wrong end.
  SmallVector<Value> lower(gpu::ShuffleOp op) {
    Value mask = number(-1), takesPart;
    if (op->hasAttr(kActiveLanesAttr)) {
      mask = activeMask();
    } else if (getConstantIntValue(op.getWidth()) != kWarpSize) {
      Value lane = NVVM::LaneIdOp::create(b, i32);
      takesPart = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, lane, op.getWidth());
      Value idle = arith::SubIOp::create(b, number(kWarpSize), op.getWidth());
      mask = arith::SelectOp::create(b, takesPart, arith::ShRUIOp::create(b, mask, idle),
                                     arith::ShLIOp::create(b, number(1), lane));
    }
    gpu::ShuffleMode mode = op.getMode();
    Value clamp = mode == gpu::ShuffleMode::UP
                      ? number(0)
                      : b.createOrFold<arith::SubIOp>(op.getWidth(), number(1));
    NVVM::ShflKind kind = mode == gpu::ShuffleMode::XOR    ? NVVM::ShflKind::bfly
                          : mode == gpu::ShuffleMode::UP   ? NVVM::ShflKind::up
                          : mode == gpu::ShuffleMode::DOWN ? NVVM::ShflKind::down
                                                           : NVVM::ShflKind::idx;
    auto type =
        LLVM::LLVMStructType::getLiteral(b.getContext(), llvm::to_vector(op.getResultTypes()));
    Value pair = NVVM::ShflOp::create(b, type, mask, op.getValue(), op.getOffset(), clamp, kind,
                                      b.getUnitAttr());
    Value value = LLVM::ExtractValueOp::create(b, pair, 0);
    Value valid = LLVM::ExtractValueOp::create(b, pair, 1);
    if (!takesPart)
      return {value, valid};
    return {arith::SelectOp::create(b, takesPart, value, op.getValue()),
            arith::AndIOp::create(b, takesPart, valid)};
  }

  SmallVector<Value> lower(BallotOp op) {
    Value lanes = op->hasAttr(kActiveLanesAttr) ? activeMask() : number(-1);
    Value votes =
        NVVM::VoteSyncOp::create(b, i32, lanes, op.getPredicate(), NVVM::VoteSyncKind::ballot);
    return {op.getType() == i32 ? votes : arith::ExtUIOp::create(b, op.getType(), votes)};
  }

  SmallVector<Value> lower(InitializeNamedBarrierOp op, int barrier) {
    Value threads =
        arith::MulIOp::create(b, op.getMemberCount(), number(kWarpSize << kBarrierBits));
    return {castTo(op.getType(), arith::OrIOp::create(b, threads, number(barrier)))};
  }

  SmallVector<Value> lower(ScopedBarrierOp op) {
    if (op.getNamedBarrier()) {
      Value packed = castTo(i32, op.getNamedBarrier());
      NVVM::BarrierOp::create(b, Type(), arith::AndIOp::create(b, packed, number(kLastBarrier)),
                              arith::ShRUIOp::create(b, packed, number(kBarrierBits)),
                              NVVM::BarrierReductionAttr(), Value());
    } else if (op.getScope() == BarrierScope::Subgroup) {
      NVVM::SyncWarpOp::create(b, number(-1));
    } else if (op.getScope() == BarrierScope::Cluster) {
      NVVM::ClusterArriveOp::create(b, UnitAttr());
      NVVM::ClusterWaitOp::create(b, UnitAttr());
    } else {
      NVVM::Barrier0Op::create(b);
    }
    return {};
  }

private:
  Value number(int value) { return arith::ConstantIntOp::create(b, value, 32); }
  Value castTo(Type type, Value value) {
    return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  }
  Value activeMask() {
    return LLVM::CallIntrinsicOp::create(b, i32, b.getStringAttr("llvm.nvvm.activemask"),
                                         ValueRange())
        .getResult(0);
  }

  ImplicitLocOpBuilder b;
  Type i32;
};

/// Returns the next free barrier.
int lowerFunction(Operation *function, int barrier) {
  IRRewriter rewriter(function->getContext());
  function->walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<gpu::ShuffleOp, BallotOp, ScopedBarrierOp>(
            [&](auto typed) { rewriter.replaceOp(op, Lowering(op).lower(typed)); })
        .Case([&](InitializeNamedBarrierOp create) {
          if (barrier == 0)
            throw Error(Code::Unsupported, "NVIDIA's targets have 15 named barriers for a kernel",
                        sourceRange(op->getLoc()));
          rewriter.replaceOp(op, Lowering(op).lower(create, barrier--));
        });
  });
  return barrier;
}

} // namespace

void lowerSubgroupOpsToNvvm(gpu::GPUModuleOp kernels) {
  // Any kernel may call any other function, but kernels never meet each other.
  int barrier = kLastBarrier;
  for (Operation &function : *kernels.getBody())
    if (!gpu::GPUDialect::isKernel(&function))
      barrier = lowerFunction(&function, barrier);
  for (Operation &function : *kernels.getBody())
    if (gpu::GPUDialect::isKernel(&function))
      lowerFunction(&function, barrier);
}

} // namespace heddle
