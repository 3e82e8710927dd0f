// Upstream's conversion of scf.parallel has every thread run the code around an inner loop, and
// takes a reduction for one gpu.all_reduce, without its initial value or the other blocks. The
// nests for which that is wrong become launches here:
//
//   %s = parallel b [block] init(%z)       launch
//     %r = parallel i [thread] init(%y)      for b = block to B step blocks
//       reduce(a[b, i])                        for i = thread to I step threads: r += a[b, i]
//     out[b] = %r                      =>      r = the sum of all threads' r, by a tree
//     reduce(%r)                               if thread == 0: out[b] = r
//                                              s += r
//                                            if thread == 0: partials[block] = s
//                                          %s = the sum of the partials, on the host
//
// A combiner has no known neutral element. So worker 0 starts from the initial value, each other
// one from its first iteration, and those that have no iteration are left out.
#include "lowering/gpu/MapParallel.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/KernelBuilder.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Transforms/ParallelLoopMapper.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using arith::CmpIPredicate;

namespace heddle {
namespace {

/// Every target can launch these.
constexpr int64_t kMostThreads = 256, kMostBlocks = 65535;
/// The host combines one value for each block.
constexpr int64_t kMostReducingBlocks = 1024;

enum class Level : uint8_t { Blocks, Threads, Sequential };

/// One for each dimension, or none if the op is no mapped scf.parallel.
SmallVector<Level> levelsOf(Operation *op) {
  auto loop = dyn_cast<scf::ParallelOp>(op);
  auto mapping = loop ? op->getAttrOfType<ArrayAttr>(gpu::getMappingAttrName()) : ArrayAttr();
  if (!mapping || !llvm::all_of(mapping, llvm::IsaPred<gpu::ParallelLoopDimMappingAttr>))
    return {};
  SmallVector<Level> levels;
  for (auto dimension : mapping.getAsRange<gpu::ParallelLoopDimMappingAttr>())
    levels.push_back(Level(int(dimension.getProcessor()) / 3));
  levels.resize(loop.getNumLoops(), Level::Sequential);
  return levels;
}

bool isMapped(Operation *op) { return !levelsOf(op).empty(); }
bool asksFor(Operation *op, Level level) { return llvm::is_contained(levelsOf(op), level); }

bool upstreamGetsWrong(Operation *op) {
  if (!isMapped(op))
    return false;
  auto hasEffects = [](auto begin, auto end) {
    return std::any_of(begin, end, [](Operation &each) {
      return !each.hasTrait<OpTrait::IsTerminator>() && !isMemoryEffectFree(&each);
    });
  };
  // A nest with effects ahead of an inner loop stays on the host.
  return op->getNumResults() > 0 ||
         (isMapped(op->getParentOp()) && !hasEffects(op->getBlock()->begin(), op->getIterator()) &&
          hasEffects(std::next(op->getIterator()), op->getBlock()->end()));
}

bool onlyReads(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return effects && llvm::all_of(*effects, [](const MemoryEffects::EffectInstance &effect) {
           return isa<MemoryEffects::Read>(effect.getEffect());
         });
}

bool isStorable(Type type) {
  return type.isIntOrIndexOrFloat() || isa<ComplexType, VectorType>(type);
}

/// Moves the ops that compute `value` out of the loop, if no iteration bears on them.
bool hoist(Value value, scf::ParallelOp loop) {
  if (!loop.getRegion().isAncestor(value.getParentRegion()))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || !isPure(op) || op->getNumRegions() > 0 ||
      !llvm::all_of(op->getOperands(), [&](Value operand) { return hoist(operand, loop); }))
    return false;
  op->moveBefore(loop);
  return true;
}

/// Whether the loop's combiners can also run after it, on values that were in memory.
bool freeCombiners(scf::ParallelOp loop) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(loop.getBody()->getTerminator()->getRegions(), captured);
  return llvm::all_of(loop.getResultTypes(), isStorable) &&
         llvm::all_of(captured, [&](Value value) { return hoist(value, loop); });
}

class Nest {
public:
  explicit Nest(scf::ParallelOp root) : root(root), b(root.getLoc(), root) {}

  gpu::LaunchOp map() {
    findThreadLoops();
    bool isFlat = threadLoops.contains(root);
    Trips trips = tripsOf(root);
    int64_t perBlock = isFlat ? threads : 1;
    int64_t most = !asksFor(root, Level::Blocks) ? 1
                   : root.getNumResults()        ? kMostReducingBlocks
                                                 : kMostBlocks;
    Index wanted = b.apply<arith::CeilDivSIOp>(trips.spread, perBlock);
    Value blocks = b.value(b.apply<arith::MinSIOp>(b.apply<arith::MaxSIOp>(wanted, 1), most));
    SmallVector<Value> partials;
    for (Type type : root.getResultTypes())
      partials.push_back(gpu::AllocOp::create(b, MemRefType::get(ShapedType::kDynamic, type),
                                              Type(), ValueRange(), blocks, ValueRange(),
                                              /*hostShared=*/true)
                             .getMemref());
    Value one = b.value(1);
    launch = gpu::LaunchOp::create(b, blocks, one, one, b.value(threads), one, one);
    for (NamedAttribute attribute : root->getDiscardableAttrs())
      launch->setAttr(attribute.getName(), attribute.getValue());
    launch->removeAttr(gpu::getMappingAttrName());
    thread = launch.getThreadIds().x;

    for (Operation *writer : writers)
      runOnFirstThread(writer);
    for (Operation *loop : threadLoops)
      if (loop != root)
        spreadOverThreads(cast<scf::ParallelOp>(loop));

    b.setLoc(root.getLoc());
    b.setInsertionPointToStart(&launch.getBody().front());
    Value block = launch.getBlockIds().x;
    Index first = b.index(block) * perBlock, workers = b.index(launch.getGridSize().x) * perBlock;
    SmallVector<Value> results =
        spread(root, trips, b.value(isFlat ? first + b.index(thread) : first), workers);
    if (isFlat && !results.empty())
      results = combineThreads(root, results, trips.spread - first);
    if (!results.empty())
      onFirstThread([&] { store(results, partials, block); });
    gpu::TerminatorOp::create(b);

    b.setInsertionPointAfter(launch);
    if (!results.empty())
      root->replaceAllUsesWith(combineBlocks(partials, blocks));
    root.erase();
    return launch;
  }

private:
  /// The iterations of each dimension, and their products.
  struct Trips {
    Indices counts;
    Index spread = 1, sequential = 1;
  };

  /// Only the outermost loops over threads get them, since barriers cannot stand inside those.
  void findThreadLoops() {
    SetVector<Operation *> around;
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (asksFor(op, Level::Threads) && freeCombiners(cast<scf::ParallelOp>(op))) {
        threadLoops.insert(op);
        while (op != root)
          around.insert(op = op->getParentOp());
        return WalkResult::skip();
      }
      return isa<scf::ParallelOp, scf::ForOp, scf::WhileOp, scf::IfOp, scf::IndexSwitchOp,
                 affine::AffineForOp, affine::AffineIfOp>(op)
                 ? WalkResult::advance()
                 : WalkResult::skip();
    });
    for (Operation *parent : around)
      for (Region &region : parent->getRegions())
        for (Operation &op : region.getOps())
          if (!around.contains(&op) && !threadLoops.contains(&op) &&
              !op.hasTrait<OpTrait::IsTerminator>() && !onlyReads(&op))
            writers.push_back(&op);
    // Threads cannot share what one of them allocates.
    if (llvm::any_of(writers, [](Operation *op) {
          return !llvm::all_of(op->getResultTypes(), isStorable);
        })) {
      threadLoops.clear();
      writers.clear();
    }
    for (Operation *loop : threadLoops)
      threads = std::max(threads, threadsWantedBy(cast<scf::ParallelOp>(loop)));
    root->walk([&](Operation *op) {
      if (op != root && !threadLoops.contains(op) &&
          (asksFor(op, Level::Blocks) || asksFor(op, Level::Threads)))
        emitRemark(op->getLoc(), Code::Unsupported)
            << "this loop runs in order: in a nest like this only the outermost loop gets blocks, "
               "and only the outermost that share no allocation get threads";
    });
  }

  static int64_t threadsWantedBy(scf::ParallelOp loop) {
    int64_t wanted = 1;
    for (auto [level, lower, upper, step] :
         llvm::zip(levelsOf(loop), loop.getLowerBound(), loop.getUpperBound(), loop.getStep()))
      if (level == Level::Threads) {
        auto known = getConstantIntValues({lower, upper, step});
        int64_t count =
            known ? llvm::divideCeilSigned((*known)[1] - (*known)[0], (*known)[2]) : kMostThreads;
        wanted = std::min(wanted * std::clamp<int64_t>(count, 1, kMostThreads), kMostThreads);
      }
    return wanted;
  }

  Trips tripsOf(scf::ParallelOp loop) {
    Trips trips;
    for (auto [level, lower, upper, step] :
         llvm::zip(levelsOf(loop), loop.getLowerBound(), loop.getUpperBound(), loop.getStep())) {
      trips.counts.push_back(b.tripCount(lower, upper, step));
      Index &product = level == Level::Sequential ? trips.sequential : trips.spread;
      product = product * trips.counts.back();
    }
    trips.spread = trips.spread * b.apply<arith::MinSIOp>(trips.sequential, 1);
    return trips;
  }

  /// Moves the body into loops over one worker's iterations, and returns what those come to.
  SmallVector<Value> spread(scf::ParallelOp loop, const Trips &trips, Value worker, Index workers) {
    SmallVector<Level> levels = levelsOf(loop);
    auto fastestFirst = llvm::to_vector(llvm::seq(levels.size()));
    std::ranges::sort(fastestFirst, std::greater(),
                      [&](size_t axis) { return std::pair(levels[axis] == Level::Threads, axis); });
    Value zero = b.value(0);
    SmallVector<Value> ends = b.values({trips.spread, trips.sequential});
    return forEach(
        {worker, zero}, ends, b.values({workers, 1}), loop.getInitVals(),
        [&](ValueRange at, ValueRange totals) {
          Index rest[] = {b.index(at[0]), b.index(at[1])};
          for (size_t axis : fastestFirst) {
            Index trip = rest[levels[axis] == Level::Sequential].takeDigit(trips.counts[axis]);
            loop.getInductionVars()[axis].replaceAllUsesWith(b.value(
                b.index(loop.getLowerBound()[axis]) + trip * b.index(loop.getStep()[axis])));
          }
          Block &body = *loop.getBody();
          b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(), body.getOperations(),
                                                        body.begin(), std::prev(body.end()));
          ValueRange values = body.getTerminator()->getOperands();
          SmallVector<Value> next = combine(loop, totals, values);
          for (auto [total, value] : llvm::zip(next, values)) {
            Value isFirst =
                b.make<arith::AndIOp>(b.make<arith::CmpIOp>(CmpIPredicate::eq, at[0], worker),
                                      b.make<arith::CmpIOp>(CmpIPredicate::eq, at[1], zero));
            total = b.make<arith::SelectOp>(
                b.make<arith::AndIOp>(isFirst,
                                      b.make<arith::CmpIOp>(CmpIPredicate::ne, worker, zero)),
                value, total);
          }
          return next;
        });
  }

  void spreadOverThreads(scf::ParallelOp loop) {
    b.setLoc(loop.getLoc());
    b.setInsertionPoint(loop);
    gpu::BarrierOp::create(b);
    Trips trips = tripsOf(loop);
    SmallVector<Value> results = spread(loop, trips, thread, threads);
    if (results.empty())
      gpu::BarrierOp::create(b);
    else
      loop->replaceAllUsesWith(combineThreads(loop, results, trips.spread));
    loop.erase();
  }

  /// Gives every thread the combination of the values of the first `holders` threads.
  SmallVector<Value> combineThreads(scf::ParallelOp loop, ValueRange values, Index holders) {
    SmallVector<Value> buffers = sharedBuffers(values.getTypes(), threads);
    store(values, buffers, thread);
    gpu::BarrierOp::create(b);
    for (int64_t half = llvm::PowerOf2Ceil(threads) / 2; half > 0; half /= 2) {
      Value other = b.value(b.index(thread) + half);
      Value end = b.value(b.apply<arith::MinSIOp>(holders, std::min(2 * half, threads)));
      b.when(b.make<arith::CmpIOp>(CmpIPredicate::slt, other, end), [&] {
        SmallVector<Value> own = load(buffers, thread);
        store(combine(loop, own, load(buffers, other)), buffers, thread);
      });
      gpu::BarrierOp::create(b);
    }
    return load(buffers, b.value(0));
  }

  SmallVector<Value> combineBlocks(ValueRange partials, Value blocks) {
    Value one = b.value(1);
    SmallVector<Value> results = forEach(one, blocks, one, load(partials, b.value(0)),
                                         [&](ValueRange at, ValueRange totals) {
                                           return combine(root, totals, load(partials, at[0]));
                                         });
    for (Value buffer : partials)
      gpu::DeallocOp::create(b, Type(), ValueRange(), buffer);
    return results;
  }

  /// The other threads wait, and read its results.
  void runOnFirstThread(Operation *op) {
    b.setLoc(op->getLoc());
    b.setInsertionPointAfter(op);
    SmallVector<Value> buffers = sharedBuffers(op->getResultTypes(), 1);
    Value zero = b.value(0);
    gpu::BarrierOp::create(b);
    onFirstThread([&] { store(b.clone(*op)->getResults(), buffers, zero); });
    gpu::BarrierOp::create(b);
    op->replaceAllUsesWith(load(buffers, zero));
    op->erase();
  }

  SmallVector<Value> combine(scf::ParallelOp loop, ValueRange left, ValueRange right) {
    SmallVector<Value> results;
    for (auto [combiner, x, y] :
         llvm::zip(loop.getBody()->getTerminator()->getRegions(), left, right)) {
      IRMapping copies;
      copies.map(combiner.getArguments(), ValueRange{x, y});
      for (Operation &op : combiner.front().without_terminator())
        b.clone(op, copies);
      results.push_back(copies.lookupOrDefault(combiner.front().getTerminator()->getOperand(0)));
    }
    return results;
  }

  SmallVector<Value> forEach(ValueRange starts, ValueRange ends, ValueRange steps, ValueRange inits,
                             function_ref<SmallVector<Value>(ValueRange, ValueRange)> body) {
    // The builder that it hands on is `b` itself.
    return scf::buildLoopNest(b, b.getLoc(), starts, ends, steps, inits,
                              [&](OpBuilder &, Location, ValueRange at, ValueRange carried) {
                                return body(at, carried);
                              })
        .results;
  }
  void onFirstThread(function_ref<void()> body) { b.when(b.equal(b.index(thread), 0), body); }

  SmallVector<Value> sharedBuffers(TypeRange elements, int64_t size) {
    auto space = b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
    return llvm::map_to_vector(elements, [&](Type element) -> Value {
      return launch.addWorkgroupAttribution(MemRefType::get(size, element, AffineMap(), space),
                                            b.getLoc());
    });
  }
  SmallVector<Value> load(ValueRange buffers, Value at) {
    return llvm::map_to_vector(
        buffers, [&](Value buffer) -> Value { return memref::LoadOp::create(b, buffer, at); });
  }
  void store(ValueRange values, ValueRange buffers, Value at) {
    for (auto [value, buffer] : llvm::zip_equal(values, buffers))
      memref::StoreOp::create(b, value, buffer, at);
  }

  scf::ParallelOp root;
  KernelBuilder b;
  SetVector<Operation *> threadLoops;
  /// The ops around those that must run once for the whole block.
  SmallVector<Operation *> writers;
  int64_t threads = 1;
  gpu::LaunchOp launch;
  Value thread;
};

} // namespace

LogicalResult mapParallelReductions(Operation *scope) {
  SmallVector<scf::ParallelOp> roots;
  scope->walk<WalkOrder::PreOrder>([&](scf::ParallelOp loop) {
    if (isMapped(loop) && holds(loop, upstreamGetsWrong))
      roots.push_back(loop);
    return isMapped(loop) ? WalkResult::skip() : WalkResult::advance();
  });
  for (scf::ParallelOp root : roots) {
    Operation *nest = root;
    // In a kernel, each thread that reaches the nest runs all of it.
    auto forall = root->getParentOfType<scf::ForallOp>();
    if (!isDeviceCode(root) && !(forall && forall.getMapping())) {
      if (!freeCombiners(root))
        return emitError(root.getLoc(), Code::Unsupported)
               << "blocks and threads can only combine numbers and vectors, in a way that is the "
                  "same for all iterations; drop this loop's mapping";
      nest = Nest(root).map();
    }
    nest->walk([](scf::ParallelOp loop) { loop->removeAttr(gpu::getMappingAttrName()); });
  }
  return success();
}

const NamedPass kMapParallel(
    "gpu-map-parallel-reductions",
    "Launch the mapped scf.parallel nests that reduce, or that go on after an inner loop",
    mapParallelReductions);

} // namespace heddle
