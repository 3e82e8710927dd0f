// IREE's scan and sort, which work on each line along one dimension.
#include "dialects/Diagnostics.h"
#include "dialects/iree/ops/IreeOps.h"
#include "lowering/tensor/kernels/Kernel.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

constexpr int64_t kSortingThreads = 256;

/// The line's loop counts as a reduction, so that no two blocks share a line.
FailureOr<Nest> nestOf(Operation *op, int along) {
  auto isArray = [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return (!memref || memref.isStrided()) &&
           getElementTypeOrSelf(type).isSignlessIntOrIndexOrFloat();
  };
  if (!llvm::all_of(op->getOperandTypes(), isArray))
    return emitError(op->getLoc(), Code::Unsupported)
           << "this op cannot run: it needs tensors or strided memrefs of signless numbers";
  int64_t rank = cast<ShapedType>(op->getOperand(0).getType()).getRank();
  auto all = AffineMap::getMultiDimIdentityMap(rank, op->getContext());
  Nest nest = Nest::of(llvm::map_to_vector(op->getOperands(), [&](Value array) {
    bool isWhole = cast<ShapedType>(array.getType()).getRank() == rank;
    return IndexedOperand{array, isWhole ? all : all.dropResult(along)};
  }));
  nest.loops[along].isReduction = true;
  return nest;
}

/// Where the kernel writes each output.
SmallVector<Value> targetsOf(Operation *op, ValueRange outputs, Kernel &kernel) {
  for (auto [result, output] : llvm::zip(op->getResults(), outputs))
    kernel.allocateResult(result, output);
  return llvm::map_to_vector(op->getNumResults() ? ValueRange(op->getResults()) : outputs,
                             [&](Value array) { return kernel.memoryOf(array); });
}

void finish(Operation *op, Kernel &kernel) {
  for (Value result : op->getResults())
    kernel.replaceResult(result);
  op->erase();
}

/// A block sorts the positions of one line with a bitonic network, and then moves the elements.
/// Every comparator puts the lesser first, so those past the end can be left out. For five:
///
///     0-1 2-3 | 0-3 1-2, 0-1 2-3 | 3-4, 0-2 1-3, 0-1 2-3
///
/// It only ever swaps, so no element is lost even if the region is no ordering, as with NaNs.
class Sorter {
public:
  Sorter(iree::SortOp op, Kernel &kernel) : op(op), kernel(kernel), b(kernel.b) {
    targets = targetsOf(op, op.getOutputs(), kernel);
    ValueRange given = op.getInputs().empty() ? op.getOutputs() : op.getInputs();
    for (Value array : given)
      sources.push_back(kernel.memoryOf(array));
    order = scratch(b.getIndexType());
    // An input may be an output.
    for (Value array : op->getNumResults() ? ValueRange() : given)
      staged.push_back(scratch(getElementTypeOrSelf(array)));
  }

  void sort(const Point &origin) {
    line = origin;
    length = b.index(kernel.extent(op.getDimension()));
    forEach([&](Index place) { store(b.value(place), order, place); });
    doubling(1, length, [&](Index half) {
      exchange([&](Index place) { return place ^ (half * 2 - 1); });
      doubling(2, half + 1,
               [&](Index part) { exchange([&](Index place) { return place ^ half / part; }); });
    });
    forEach([&](Index place) {
      Index from = b.index(load(order, place));
      for (auto [source, target] : llvm::zip(sources, staged.empty() ? targets : staged))
        store(load(source, from), target, place);
    });
    if (!staged.empty())
      forEach([&](Index place) {
        for (auto [source, target] : llvm::zip(staged, targets))
          store(load(source, place), target, place);
      });
  }

private:
  Value scratch(Type element) {
    auto type = MemRefType::get(cast<ShapedType>(op->getOperand(0).getType()).getShape(), element);
    SmallVector<Value> sizes;
    for (int axis : llvm::seq<int>(type.getRank()))
      if (type.isDynamicDim(axis))
        sizes.push_back(kernel.extent(axis));
    return memref::AllocOp::create(b, type, sizes);
  }

  Point at(Index place) {
    Point point = line;
    point[op.getDimension()] = b.value(place);
    return point;
  }
  Value load(Value memory, Index place) { return memref::LoadOp::create(b, memory, at(place)); }
  void store(Value value, Value memory, Index place) {
    memref::StoreOp::create(b, value, memory, at(place));
  }

  void forEach(function_ref<void(Index)> body) {
    b.loop(kernel.thread(), length, kernel.schedule.threads(), body);
    gpu::BarrierOp::create(b);
  }

  /// For `first`, twice that and so on, below `end`.
  void doubling(Index first, Index end, function_ref<void(Index)> body) {
    Value limit = b.value(end);
    scf::WhileOp::create(
        b, b.getIndexType(), b.value(first),
        [&](OpBuilder &, Location, ValueRange now) {
          scf::ConditionOp::create(
              b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, now[0], limit), now);
        },
        [&](OpBuilder &, Location, ValueRange now) {
          body(b.index(now[0]));
          scf::YieldOp::create(b, b.value(b.index(now[0]) * 2));
        });
  }

  Value goesBefore(Value first, Value second) {
    SmallVector<Value> elements;
    for (Value source : sources)
      elements.append({load(source, b.index(first)), load(source, b.index(second))});
    return applyRegion(kernel, op.getRegion(), elements).front();
  }

  void exchange(function_ref<Index(Index)> partnerOf) {
    forEach([&](Index place) {
      Index partner = partnerOf(place);
      b.when(b.both(b.less(place, partner), b.less(partner, length)), [&] {
        Value low = load(order, place), high = load(order, partner);
        Value rises = goesBefore(low, high), falls = goesBefore(high, low);
        // Equal elements keep their order, whether the region means < or <=.
        Value areEqual = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, rises, falls);
        b.when(b.select(areEqual, b.less(b.index(high), b.index(low)), falls), [&] {
          store(high, order, place);
          store(low, order, partner);
        });
      });
    });
  }

  iree::SortOp op;
  Kernel &kernel;
  KernelBuilder &b;
  SmallVector<Value> sources, staged, targets;
  Value order;
  Point line;
  Index length;
};

} // namespace

/// A thread takes a line in order, so the region need not be associative.
LogicalResult replaceScan(Operation *op, const Target &target) {
  auto scan = cast<iree::ScanOp>(op);
  int along = scan.getDimension();
  FailureOr<Nest> nest = nestOf(op, along);
  if (failed(nest))
    return failure();
  Loops lines = nest->parallelLoops();
  Schedule schedule = chooseThreadSchedule(*nest, lines, target);
  Kernel kernel(*nest, schedule, target, op, op);
  SmallVector<Value> targets = targetsOf(op, op->getOperands().drop_front(), kernel);
  KernelBuilder &b = kernel.b;
  launchThreads(kernel, lines, [&](const Point &line) {
    auto at = [&](Index place) {
      Point point = line;
      point[along] = b.value(place);
      return point;
    };
    auto element = [&](Index place) -> Value {
      return memref::LoadOp::create(b, kernel.memoryOf(scan.getInput()), at(place));
    };
    Point others = line;
    others.erase(others.begin() + along);
    Value initial = memref::LoadOp::create(b, kernel.memoryOf(scan.getAccumulator()), others);
    memref::StoreOp::create(b, initial, targets[1], others);
    Index length = b.index(kernel.extent(along));
    b.when(b.less(0, length), [&] {
      Value first = scan.getInclusive() ? element(0) : initial;
      memref::StoreOp::create(b, first, targets[0], at(0));
      auto step = [&](OpBuilder &, Location, Value counter, ValueRange total) {
        Value next = element(b.index(counter) - !scan.getInclusive());
        next = applyRegion(kernel, scan.getRegion(), {total[0], next}).front();
        memref::StoreOp::create(b, next, targets[0], at(b.index(counter)));
        scf::YieldOp::create(b, next);
      };
      auto loop = scf::ForOp::create(b, b.value(1), b.value(length), b.value(1), first, step);
      b.when(b.less(1, length),
             [&] { memref::StoreOp::create(b, loop.getResult(0), targets[1], others); });
    });
  });
  finish(op, kernel);
  return success();
}

LogicalResult replaceSort(Operation *op, const Target &target) {
  auto sort = cast<iree::SortOp>(op);
  FailureOr<Nest> nest = nestOf(op, sort.getDimension());
  if (failed(nest))
    return failure();
  Schedule schedule = chooseThreadSchedule(*nest, {}, target);
  schedule.block[0] =
      std::clamp<int64_t>(llvm::PowerOf2Ceil(nest->likelyExtent(sort.getDimension())),
                          target.subgroupSize, kSortingThreads);
  Kernel kernel(*nest, schedule, target, op, op);
  Sorter sorter(sort, kernel);
  kernel.launch({}, [&](const Point &origin) { sorter.sort(origin); });
  finish(op, kernel);
  return success();
}

} // namespace heddle::tensors
