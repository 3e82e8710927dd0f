#include "backends/vulkan/Prepare.h"
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/ThreadBuilder.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

class SubgroupLowering {
public:
  SubgroupLowering(Operation *op, const Target &target) : b(op, target) {}

  Value lane() { return b.value(b.linearThreadId() % b.target.subgroupSize); }

  SmallVector<Value> shuffle(gpu::ShuffleOp op, Value scratch) {
    auto [source, valid] = b.shuffleSource(op);
    if (!scratch)
      return {
          spirv::GroupNonUniformShuffleOp::create(b, spirv::Scope::Subgroup, op.getValue(), source),
          valid};
    publish(b.make<arith::BitcastOp>(b.getI32Type(), op.getValue()), scratch);
    Value value = memref::LoadOp::create(b, scratch, threadOf(b.resize(source, b.getIndexType())));
    gpu::BarrierOp::create(b);
    return {b.make<arith::BitcastOp>(op.getValue().getType(), value), valid};
  }

  Value ballot(BallotOp op, Value scratch) {
    publish(b.make<arith::ShLIOp>(b.resize(op.getPredicate(), b.getI32Type()), b.lane()), scratch);
    auto loop = scf::ForOp::create(b, b.value(0), b.resize(b.laneCount(), b.getIndexType()),
                                   b.value(1), b.i32(0));
    b.setInsertionPointToStart(loop.getBody());
    Value vote = memref::LoadOp::create(b, scratch, threadOf(loop.getInductionVar()));
    scf::YieldOp::create(b, b.make<arith::OrIOp>(Value(loop.getRegionIterArg(0)), vote));
    b.setInsertionPointAfter(loop);
    gpu::BarrierOp::create(b);
    return b.resize(loop.getResult(0), op.getType());
  }

private:
  void publish(Value word, Value scratch) {
    memref::StoreOp::create(b, word, scratch, b.value(b.linearThreadId()));
    gpu::BarrierOp::create(b);
  }
  Value threadOf(Value lane) {
    return b.make<arith::AddIOp>(b.value(b.subgroupId() * b.target.subgroupSize), lane);
  }

  ThreadBuilder b;
};

/// A word of workgroup memory for each thread, made at the function's entry.
Value scratchFor(FunctionOpInterface function, const Target &target) {
  ThreadBuilder b(&function.front().front(), target);
  return b.sharedBuffer(MemRefType::get(
      {int64_t(llvm::alignTo(b.mostThreads(), target.subgroupSize))}, b.getI32Type(), AffineMap(),
      b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup)));
}

} // namespace

void prepareSubgroupOps(gpu::GPUModuleOp kernels, const Target &target, bool emulate) {
  IRRewriter rewriter(kernels.getContext());
  SmallVector<Operation *> ops;
  kernels.walk([&](Operation *op) {
    auto barrier = dyn_cast<ScopedBarrierOp>(op);
    if (!isa<gpu::ShuffleOp, BallotOp>(op) &&
        !(barrier && barrier.getScope() == BarrierScope::Subgroup))
      return;
    if (emulate && convergenceAt(op, target) < tile::Scope::Cta)
      throw Error(
          Code::Unsupported,
          llvm::formatv("this Vulkan device has no subgroups of {0} lanes, and can play them "
                        "only where all threads of a block are sure to take part",
                        target.subgroupSize),
          sourceRange(op->getLoc()));
    ops.push_back(op);
  });
  DenseMap<Operation *, Value> scratches;
  for (Operation *op : ops) {
    auto function = op->getParentOfType<FunctionOpInterface>();
    Value &scratch = scratches[function];
    if (emulate && !scratch)
      scratch = scratchFor(function, target);
    rewriter.setInsertionPoint(op);
    if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op))
      rewriter.replaceOp(op, SubgroupLowering(op, target).shuffle(shuffle, scratch));
    else if (auto ballot = dyn_cast<BallotOp>(op); ballot && emulate)
      rewriter.replaceOp(op, SubgroupLowering(op, target).ballot(ballot, scratch));
    else if (emulate)
      rewriter.replaceOpWithNewOp<gpu::BarrierOp>(op);
  }
  kernels.walk(
      [&](gpu::LaneIdOp op) { rewriter.replaceOp(op, SubgroupLowering(op, target).lane()); });
}

} // namespace heddle
