// Reductions and scans with a region. Both go through the layout's digits along the axis, and keep
// the total of the elements that those so far cover. A scan takes the digits by rising stride, and
// at each one gives every element the total of the groups before its own. For sums of eight
// elements, two in each of four lanes:
//
//                       elements                        totals
//     at first          1  2 | 3  4 | 5  6 | 7  8
//     register[2]       1  3 | 3  7 | 5 11 | 7 15       3 | 7 | 11 | 15
//     lane[4]           1  3 | 6 10 | 15 21 | 28 36     36 in every lane
//
// From the first digit that crosses warps on, all totals go through scratch to every thread of
// their row, which then finishes alone.
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// An element of each tile. A region has no neutral value, so padding is marked as absent.
struct Term {
  SmallVector<Value, 2> values;
  Condition exists;
};

struct Step {
  Axis axis;
  /// Among that axis's digits, and what one count of the digit adds to a register or a lane.
  size_t position;
  int64_t place;
  Digit digit;
};

/// The digits that a warp can go through by itself, and the layout of the totals that then remain.
struct Route {
  Route(const Layout &layout, int axis, bool keepsOrder) {
    for (Axis each : {Axis::Register, Axis::Lane, Axis::Warp}) {
      int64_t place = 1;
      for (auto [position, digit] : llvm::enumerate(layout.digits(each))) {
        if (digit.dim == axis)
          steps.push_back({each, position, place, digit});
        place *= digit.extent;
      }
    }
    if (keepsOrder)
      std::ranges::sort(steps, {}, [](const Step &step) { return step.digit.stride; });
    bool canShuffle = llvm::isPowerOf2_64(layout.size(Axis::Lane));
    auto *far = llvm::find_if(steps, [&](const Step &step) {
      return step.axis == Axis::Warp || (step.axis == Axis::Lane && !canShuffle);
    });
    LayoutParts parts = layout.parts();
    int64_t &count = parts.shape[axis] = 1;
    for (const Step &step : steps) {
      Digit &digit = parts.digits(step.axis)[step.position];
      if (&step >= far)
        digit.stride = std::exchange(count, count * digit.extent);
      else
        digit = Digit::copies(step.axis == Axis::Lane ? digit.extent : 1);
    }
    steps.erase(far, steps.end());
    partial = Layout(parts);
  }

  SmallVector<Step> steps;
  Layout partial;
};

Shape shapeOfTotals(Operation *op, int axis, const Layout &partial) {
  Shape shape = shapeOf(op->getOperand(0));
  shape[axis] = partial.shape()[axis];
  return shape;
}

class Combination {
public:
  Combination(DispatchContext &context, Operation *op, int axis)
      : context(context), b(context.builder), op(op), axis(axis), isScan(isa<ScanOp>(op)),
        isReversed(op->hasAttr("reverse")), layout(*layoutOf(op->getOperand(0).getType())),
        route(layout, axis, isScan) {}

  SmallVector<Value> run() {
    readElements();
    for (const Step &step : route.steps) {
      Carries carries = step.axis == Axis::Register ? alongRegisters(step) : alongLanes(step);
      applyCarries(carries);
      if (step.axis == Axis::Register)
        for (int64_t &leader : leaders)
          leader -= leader / step.place % step.digit.extent * step.place;
    }
    if (route.partial.shape()[axis] > 1)
      applyCarries(acrossWarps());
    SmallVector<Value> results;
    for (OpResult result : op->getResults()) {
      SmallVector<Value> registers = column(isScan ? elements : rows(), result.getResultNumber());
      results.push_back(isa<TensorType>(result.getType()) ? b.pack(registers) : registers.front());
    }
    return results;
  }

private:
  /// By leader: the total of the groups before its own.
  using Carries = std::map<int64_t, Term>;

  void readElements() {
    Shape shape = layout.shape();
    shape[axis] = shapeOf(op->getOperand(0))[axis];
    ThreadElements mine(context, layout);
    for (int64_t reg = 0; reg < layout.size(Axis::Register); ++reg) {
      elements.push_back({{}, mine.isWithin(shape, reg)});
      leaders.push_back(reg);
    }
    for (Value tile : op->getOperands())
      for (auto [term, value] : llvm::zip(elements, b.unpack(context.registers(tile))))
        term.values.push_back(value);
    for (auto [reg, term] : llvm::enumerate(elements))
      totals[reg] = term;
  }

  Term combine(const Term &earlier, const Term &later) {
    Block &body = op->getRegion(0).front();
    IRMapping mapping;
    mapping.map(body.getArguments(), llvm::concat<const Value>(earlier.values, later.values));
    for (Operation &inner : body.without_terminator())
      b.clone(inner, mapping);
    Term both;
    for (auto [yielded, first, second] :
         llvm::zip(body.back().getOperands(), earlier.values, later.values)) {
      Value value = b.select(earlier.exists, mapping.lookupOrDefault(yielded), second);
      both.values.push_back(b.select(later.exists, value, first));
    }
    if (earlier.exists && later.exists)
      both.exists = arith::OrIOp::create(b, earlier.exists, later.exists);
    return both;
  }

  void applyCarries(const Carries &carries) {
    for (auto [element, leader] : llvm::zip(elements, leaders))
      if (isScan && carries.contains(leader))
        element = combine(carries.at(leader), element);
  }

  int64_t inOrder(int64_t turn, int64_t count) const {
    return isReversed ? count - 1 - turn : turn;
  }

  Carries alongRegisters(const Step &step) {
    Carries carries;
    std::map<int64_t, Term> joined;
    int64_t count = step.digit.extent;
    for (int64_t leader : llvm::make_first_range(totals)) {
      if (leader / step.place % count)
        continue;
      Term running = totals.at(leader + inOrder(0, count) * step.place);
      for (int64_t turn = 1; turn < count; ++turn) {
        int64_t next = leader + inOrder(turn, count) * step.place;
        running = combine(carries[next] = running, totals.at(next));
      }
      joined[leader] = running;
    }
    totals = std::move(joined);
    return carries;
  }

  Term shuffle(Term term, Value lane) {
    auto fetch = [&](Value value) {
      auto moved = gpu::ShuffleOp::create(b, b.toBits(value), lane, b.i32(context.lanes()),
                                          gpu::ShuffleMode::IDX);
      return b.fromBits(moved.getShuffleResult(), value.getType());
    };
    llvm::transform(term.values, term.values.begin(), fetch);
    term.exists = term.exists ? fetch(term.exists) : nullptr;
    return term;
  }

  Carries alongLanes(const Step &step) {
    int64_t count = step.digit.extent, stride = isReversed ? -step.place : step.place;
    Index lane = context.lane(), digit = lane / step.place % count;
    Index turn = isReversed ? Index(count - 1) - digit : digit;
    auto behind = [&](const Term &term, int64_t distance) {
      Condition isThere = b.less(distance - 1, turn);
      Term found = shuffle(term, b.select(isThere, b.i32(lane - distance * stride), b.i32(lane)));
      found.exists = b.both(found.exists, isThere);
      return found;
    };
    Carries carries;
    for (auto &[leader, running] : totals) {
      for (int64_t distance = 1; distance < count; distance *= 2)
        running = combine(behind(running, distance), running);
      if (isScan)
        carries[leader] = behind(running, 1);
      running = shuffle(running, b.i32(lane + (Index(count - 1) - turn) * stride));
    }
    return carries;
  }

  static SmallVector<Value> column(ArrayRef<Term> terms, size_t tile) {
    return llvm::map_to_vector(terms, [&](const Term &term) { return term.values[tile]; });
  }

  SmallVector<Term> rows() const {
    return llvm::to_vector_of<Term>(llvm::make_second_range(totals));
  }

  /// The totals in `gathered`, in which each thread has all of its rows'.
  SmallVector<Term> share(const Layout &gathered) {
    SmallVector<Term> mine = rows(), all(gathered.size(Axis::Register));
    auto move = [&](ArrayRef<Value> registers, bool isFirst) {
      if (!isFirst)
        context.barrier();
      return b.unpack(exchange(context, b.pack(registers), shapeOfTotals(op, axis, route.partial),
                               route.partial, gathered));
    };
    for (size_t tile = 0; tile < op->getNumOperands(); ++tile)
      for (auto [term, value] : llvm::zip(all, move(column(mine, tile), tile == 0)))
        term.values.push_back(value);
    if (llvm::none_of(mine, [](const Term &term) { return bool(term.exists); }))
      return all;
    auto flags = llvm::map_to_vector(mine, [&](const Term &term) -> Value {
      return term.exists ? term.exists : arith::ConstantIntOp::create(b, 1, 1);
    });
    for (auto [term, exists] : llvm::zip(all, move(flags, false)))
      term.exists = exists;
    return all;
  }

  Carries acrossWarps() {
    const Layout &partial = route.partial;
    int64_t count = partial.shape()[axis];
    Layout byRow = partial.slice(axis).insertDim(axis);
    int64_t rowCount = byRow.size(Axis::Register);
    SmallVector<Term> running = share(byRow.repeat(Axis::Register, axis, count));
    auto at = [&](int64_t row, int64_t turn) -> Term & {
      return running[inOrder(turn, count) * rowCount + row];
    };
    for (int64_t row = 0; row < rowCount; ++row)
      for (int64_t turn = 1; turn < count; ++turn)
        at(row, turn) = combine(at(row, turn - 1), at(row, turn));

    Carries carries;
    ThreadElements mine(context, partial);
    for (auto [reg, leader] : llvm::enumerate(llvm::make_first_range(totals))) {
      Coordinates element = partial.apply({int64_t(reg)});
      element[axis] = 0;
      int64_t row = byRow.owner(element).reg;
      // Which group a register stands for depends on the warp, so it chooses among those it may.
      for (int64_t turn = 1; isScan && turn < count; ++turn) {
        element[axis] = inOrder(turn, count);
        if (partial.owner(element).reg != reg)
          continue;
        Condition isMine = b.equal(mine[reg][axis], element[axis]);
        const Term &before = at(row, turn - 1);
        auto [carry, isNew] = carries.try_emplace(leader, before);
        for (auto [chosen, value] : llvm::zip(carry->second.values, before.values))
          chosen = isNew ? value : b.select(isMine, value, chosen);
        Condition exists = b.both(isMine, before.exists);
        carry->second.exists =
            isNew ? exists : arith::OrIOp::create(b, carry->second.exists, exists);
      }
    }
    totals.clear();
    for (int64_t row = 0; row < rowCount; ++row)
      totals[row] = at(row, count - 1);
    return carries;
  }

  DispatchContext &context;
  KernelBuilder &b;
  Operation *op;
  int axis;
  bool isScan, isReversed;
  Layout layout;
  Route route;
  SmallVector<Term> elements;
  /// For each register, the first of the group that the digits so far cover.
  SmallVector<int64_t> leaders;
  /// By leader.
  std::map<int64_t, Term> totals;
};

template <typename Op>
struct Combine : RelatedVariant<Op> {
  Combine() : RelatedVariant<Op>("shuffle", 0, Reach::Cluster) {}

  int64_t scratchBytes(Op op, const DispatchContext &context) const override {
    int axis = op.getAxis();
    Layout partial = Route(*layoutOf(op.getSources()[0].getType()), axis, isa<ScanOp>(*op)).partial;
    int64_t bytes = 0;
    for (Value tile : op.getSources())
      for (Type element : {getElementTypeOrSelf(tile), Type(Builder(op).getI1Type())})
        bytes = std::max(bytes, exchangeBytes(context, shapeOfTotals(op, axis, partial), element));
    return partial.shape()[axis] > 1 ? llvm::alignTo(bytes, 16) : 0;
  }

  Value generate(Op op, DispatchContext &context) const override {
    return context.give(Combination(context, op, op.getAxis()).run());
  }
};

const Register<Combine<ReduceWithOp>> reduceWith;
const Register<Combine<ScanOp>> scan;

} // namespace
} // namespace heddle::tile
