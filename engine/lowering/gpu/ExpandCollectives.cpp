// Upstream's expansions assume full subgroups whose lanes all take part. These also hold in a
// ragged block and in divergent code, and cost nothing extra where the kernel rules those out.
#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/ThreadBuilder.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/Transforms/VectorDistribution.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using gpu::ShuffleMode;

namespace heddle {
namespace {

using Combine = std::function<Value(Value, Value)>;

/// The lanes of one cluster differ only in the bits of `mask()`.
struct Cluster {
  int size;
  int stride = 1;
  int mask() const { return (size - 1) * stride; }
};

class Expansion {
public:
  Expansion(Operation *op, const Target &target, bool isUniform)
      : b(op, target), subgroupSize(target.subgroupSize), isUniform(isUniform) {}

  SmallVector<Value> expand(gpu::ShuffleOp op) {
    auto [value, valid] = b.shuffle(op.getValue(), op.getMode(), op.getOffset(), op.getWidth(),
                                    op->hasAttr(kActiveLanesAttr));
    return {value, valid};
  }

  SmallVector<Value> expand(gpu::RotateOp op) {
    Value width = b.i32(op.getWidth());
    Value ahead = b.make<arith::AddIOp>(b.lane(), b.i32(op.getOffset()));
    Value source = b.make<arith::AndIOp>(ahead, b.i32(op.getWidth() - 1));
    return {b.shuffle(op.getValue(), ShuffleMode::IDX, source, width).value,
            b.isBelow(b.lane(), width)};
  }

  SmallVector<Value> expand(gpu::SubgroupBroadcastOp op) {
    Value source = op.getLane();
    if (!source)
      source =
          isUniform ? b.i32(0) : lowestLane(ballot(b.make<arith::ConstantOp>(b.getBoolAttr(true))));
    return {readLane(op.getSrc(), source)};
  }

  SmallVector<Value> expand(gpu::SubgroupReduceOp op) {
    Cluster cluster{int(op.getClusterSize().value_or(subgroupSize)), int(op.getClusterStride())};
    Combine combine = combinerFor(op.getOp());
    return {isUniform ? reduceTogether(op.getValue(), cluster, combine, /*commutes=*/true)
                      : reduceActive(op.getValue(), cluster, combine)};
  }

  /// Each subgroup leaves its result in workgroup memory, and every thread combines those.
  SmallVector<Value> expand(gpu::AllReduceOp op) {
    Combine combine = op.getOp() ? combinerFor(*op.getOp()) : combinerFor(op.getBody());
    Value partial = reduceTogether(op.getValue(), {subgroupSize}, combine, op.getOp().has_value());
    int64_t subgroups = llvm::divideCeil(b.mostThreads(), subgroupSize);
    if (subgroups == 1)
      return {partial};
    Value partials = b.sharedBuffer(
        MemRefType::get({subgroups}, op.getType(), AffineMap(),
                        b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup)));
    auto leader = scf::IfOp::create(b, b.isEqual(b.lane(), b.i32(0)));
    b.setInsertionPointToStart(leader.thenBlock());
    memref::StoreOp::create(b, partial, partials, b.value(b.subgroupId()));
    b.setInsertionPointAfter(leader);
    gpu::BarrierOp::create(b);
    Value first = memref::LoadOp::create(b, partials, b.value(0));
    auto loop = scf::ForOp::create(b, b.value(1), b.value(b.subgroupCount()), b.value(1), first);
    b.setInsertionPointToStart(loop.getBody());
    Value next = memref::LoadOp::create(b, partials, loop.getInductionVar());
    scf::YieldOp::create(b, combine(loop.getRegionIterArg(0), next));
    b.setInsertionPointAfter(loop);
    // The op may run again, in a loop.
    gpu::BarrierOp::create(b);
    return {loop.getResult(0)};
  }

private:
  Combine combinerFor(gpu::AllReduceOperation operation) {
    return [this, operation](Value left, Value right) {
      return vector::makeArithReduction(b, b.getLoc(), gpu::convertReductionKind(operation), left,
                                        right);
    };
  }

  Combine combinerFor(Region &body) {
    return [this, &body](Value left, Value right) -> Value {
      IRMapping mapping;
      mapping.map(body.getArguments(), ValueRange{left, right});
      if (body.hasOneBlock()) {
        for (Operation &op : body.front().without_terminator())
          b.clone(op, mapping);
        return mapping.lookup(body.front().getTerminator()->getOperand(0));
      }
      auto region = scf::ExecuteRegionOp::create(b, left.getType());
      body.cloneInto(&region.getRegion(), mapping);
      IRRewriter rewriter(b.getContext());
      for (auto yield : llvm::make_early_inc_range(region.getRegion().getOps<gpu::YieldOp>())) {
        rewriter.setInsertionPoint(yield);
        rewriter.replaceOpWithNewOp<scf::YieldOp>(yield, yield.getValues());
      }
      return region.getResult(0);
    };
  }

  Value ballot(Value predicate) {
    auto op = BallotOp::create(b, b.getIntegerType(std::max(subgroupSize, 32)), predicate);
    op->setAttr(kActiveLanesAttr, b.getUnitAttr());
    return op;
  }

  Value lowestLane(Value lanes) {
    return b.resize(math::CountTrailingZerosOp::create(b, lanes), b.getI32Type());
  }

  Value readLane(Value value, Value lane) {
    Value width = isUniform ? b.laneCount() : b.i32(subgroupSize);
    return b.shuffle(value, ShuffleMode::IDX, lane, width, !isUniform).value;
  }

  /// A butterfly. A cluster's first lane always ends with the result, in lane order, and the others
  /// do too if none is missing and order does not matter.
  Value reduceTogether(Value value, Cluster cluster, const Combine &combine, bool commutes) {
    Value width = b.laneCount();
    std::optional<int64_t> lanes = getConstantIntValue(width);
    bool isWhole = lanes && *lanes % (cluster.size * cluster.stride) == 0;
    for (int step = cluster.stride; step < cluster.size * cluster.stride; step *= 2) {
      auto [other, valid] = b.shuffle(value, ShuffleMode::XOR, b.i32(step), width);
      Value combined = combine(value, other);
      value = isWhole ? combined : b.make<arith::SelectOp>(valid, combined, value);
    }
    if (isWhole && commutes)
      return value;
    return readLane(value, b.make<arith::AndIOp>(b.lane(), b.i32(~cluster.mask())));
  }

  /// The active lanes take turns to show their value to all.
  Value reduceActive(Value value, Cluster cluster, const Combine &combine) {
    Value yes = b.make<arith::ConstantOp>(b.getBoolAttr(true));
    Value active = ballot(yes);
    Value one = arith::ConstantIntOp::create(b, active.getType(), 1);
    Value count = b.resize(math::CtPopOp::create(b, active), b.getIndexType());
    auto loop =
        scf::ForOp::create(b, b.value(0), count, b.value(1), ValueRange{value, yes, active});
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Value sum = loop.getRegionIterArg(0);
    Value isEmpty = loop.getRegionIterArg(1);
    Value waiting = loop.getRegionIterArg(2);
    Value source = lowestLane(waiting);
    Value shown = readLane(value, source);
    Value apart =
        b.make<arith::AndIOp>(b.make<arith::XOrIOp>(source, b.lane()), b.i32(~cluster.mask()));
    Value isMine = b.isEqual(apart, b.i32(0));
    Value withShown = b.make<arith::SelectOp>(isEmpty, shown, combine(sum, shown));
    scf::YieldOp::create(
        b, ValueRange{b.make<arith::SelectOp>(isMine, withShown, sum),
                      b.make<arith::AndIOp>(isEmpty, b.make<arith::XOrIOp>(isMine, yes)),
                      b.make<arith::AndIOp>(waiting, b.make<arith::SubIOp>(waiting, one))});
    return loop.getResult(0);
  }

  ThreadBuilder b;
  int subgroupSize;
  bool isUniform;
};

/// Values cross the region's border through workgroup memory.
LogicalResult expandWarpRegion(gpu::WarpExecuteOnLane0Op warp, const Target &target) {
  auto synchronize = [&](OpBuilder &at) {
    ThreadBuilder b(warp, target);
    b.restoreInsertionPoint(at.saveInsertionPoint());
    if (warp.getWarpSize() <= target.subgroupSize)
      b.subgroupBarrier();
    else
      gpu::BarrierOp::create(b);
  };
  OpBuilder before(warp);
  if (warp.getNumResults() > 0)
    synchronize(before);
  vector::WarpExecuteOnLane0LoweringOptions options;
  options.warpSyncronizationFn = [&](Location, OpBuilder &at, auto) { synchronize(at); };
  options.warpAllocationFn = [&](Location, OpBuilder &at, auto, Type type) {
    ThreadBuilder b(warp, target);
    b.restoreInsertionPoint(at.saveInsertionPoint());
    auto vector = dyn_cast<VectorType>(type);
    return vector ? b.bufferPerGroup(vector.getShape(), vector.getElementType(), warp.getWarpSize())
                  : b.bufferPerGroup({1}, type, warp.getWarpSize());
  };
  RewritePatternSet patterns(warp.getContext());
  vector::populateWarpExecuteOnLane0OpToScfForPattern(patterns, options);
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingOps);
  return applyOpPatternsGreedily({warp}, std::move(patterns), config);
}

LogicalResult checkLanes(Operation *op, int64_t needed, const Target &target) {
  if (needed <= target.subgroupSize)
    return success();
  return emitError(op->getLoc(), Code::Unsupported)
         << "'" << op->getName() << "' spans " << needed << " lanes, but a subgroup of target "
         << target.name << " has " << target.subgroupSize;
}

/// Fails for an op that the target's subgroups are too small for, or that shuffles cannot carry.
LogicalResult check(Operation *op, const Target &target) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](gpu::ShuffleOp shuffle) {
        return checkLanes(op, getConstantIntValue(shuffle.getWidth()).value_or(0), target);
      })
      .Case([&](gpu::RotateOp rotate) { return checkLanes(op, rotate.getWidth(), target); })
      .Case([&](gpu::SubgroupReduceOp reduce) {
        return checkLanes(op, reduce.getClusterSize().value_or(1) * reduce.getClusterStride(),
                          target);
      })
      .Case([&](gpu::SubgroupBroadcastOp broadcast) -> LogicalResult {
        Type type = broadcast.getType();
        if (auto vector = dyn_cast<VectorType>(type))
          type = vector.getElementType();
        if (type.isSignlessIntOrIndexOrFloat())
          return success();
        return emitError(op->getLoc(), Code::Unsupported)
               << "lanes can exchange numbers and vectors, but not a " << type;
      })
      .Default([](Operation *) { return success(); });
}

} // namespace

LogicalResult expandCollectives(gpu::GPUModuleOp kernels, const Target &target) {
  // Expanding one op hides from the analysis that its result is uniform, so it runs first.
  SmallVector<std::pair<Operation *, bool>> ops;
  kernels.walk([&](Operation *op) {
    if (auto reduce = dyn_cast<gpu::SubgroupReduceOp>(op); reduce && reduce.getUniform())
      ops.emplace_back(op, true);
    else if (isa<gpu::SubgroupReduceOp, gpu::SubgroupBroadcastOp, BallotOp>(op))
      ops.emplace_back(op, convergenceAt(op, target) >= tile::Scope::Warp);
    else if (isa<gpu::ShuffleOp, gpu::RotateOp, gpu::AllReduceOp, gpu::WarpExecuteOnLane0Op>(op))
      ops.emplace_back(op, true);
  });
  IRRewriter rewriter(kernels.getContext());
  for (auto [op, isUniform] : ops) {
    if (failed(check(op, target)))
      return failure();
    if (auto warp = dyn_cast<gpu::WarpExecuteOnLane0Op>(op)) {
      if (failed(expandWarpRegion(warp, target)))
        return failure();
      continue;
    }
    TypeSwitch<Operation *>(op)
        .Case<gpu::ShuffleOp, gpu::RotateOp, gpu::SubgroupBroadcastOp, gpu::SubgroupReduceOp,
              gpu::AllReduceOp>([&](auto typed) {
          rewriter.replaceOp(op, Expansion(op, target, isUniform).expand(typed));
        })
        .Case([&](BallotOp) {
          if (!isUniform)
            op->setAttr(kActiveLanesAttr, rewriter.getUnitAttr());
        });
  }
  return success();
}

} // namespace heddle
