// An element's place in the result is the number of those that come before it. That is stable, and
// needs no power of two.
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Scratchpad.h"
#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {
namespace {

Value isLess(KernelBuilder &b, Value x, Value y) {
  if (!isa<FloatType>(x.getType()))
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, x, y);
  // Unordered, so true if y is NaN. But a NaN is less than nothing.
  Value less = arith::CmpFOp::create(b, arith::CmpFPredicate::ULT, x, y);
  return b.both(less, arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, x, x));
}

Value rankOf(KernelBuilder &b, SortOp op, const Scratchpad &keys, Indices place, Value key) {
  Index own = place[op.getAxis()];
  auto precedes = [&](Value x, Value y) {
    return op.getDescending() ? isLess(b, y, x) : isLess(b, x, y);
  };
  auto count = [&](OpBuilder &, Location, Value position, ValueRange sofar) {
    place[op.getAxis()] = b.index(position);
    Value other = keys.get(place), one = b.value(1), zero = b.value(0);
    Value ifEarlier = b.select(precedes(key, other), zero, one);
    Value ifLater = b.select(precedes(other, key), one, zero);
    Value step = b.select(b.less(b.index(position), own), ifEarlier, ifLater);
    scf::YieldOp::create(b, b.make<arith::AddIOp>(sofar[0], step));
  };
  SmallVector<Value> bounds = b.values({0, shapeOf(op.getSource())[op.getAxis()], 1});
  return scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], bounds[0], count).getResult(0);
}

struct Sort : RelatedVariant<SortOp> {
  Sort() : RelatedVariant("ranks", 0) {}

  int64_t scratchBytes(SortOp op, const DispatchContext &) const override {
    return std::max(Scratchpad::bytesFor(op.getSorted()), Scratchpad::bytesFor(op.getPositions()));
  }

  Value generate(SortOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getSource().getType());
    ArrayRef<int64_t> shape = shapeOf(op.getSource());
    int64_t count = layout.size(Axis::Register);
    ThreadElements mine(context, layout);
    Registers held(b, context.registers(op.getSource()));
    Scratchpad keys = Scratchpad::holding(context, op.getSource());
    Condition isFirst = holdsFirstCopy(context, layout);
    auto counts = [&](Index reg) { return b.both(isFirst, mine.isWithin(shape, reg)); };
    Registers ranks(b, tabulate(b, VectorType::get(count, b.getIndexType()), [&](Index reg) {
                      return b.choose(
                          counts(reg), [&] { return rankOf(b, op, keys, mine[reg], held[reg]); },
                          [&] { return b.value(0); });
                    }));

    auto arrange = [&](TypedValue<RankedTensorType> result, function_ref<Value(Index)> element) {
      Scratchpad pad(context, result);
      context.barrier();
      forEachRegister(b, count, 1, [&](Index reg) {
        Indices place = mine[reg];
        place[op.getAxis()] = b.index(ranks[reg]);
        b.when(counts(reg), [&] { pad.set(place, element(reg)); });
      });
      context.barrier();
      return pad.read(result.getType(), Shape(shape.size()));
    };
    Value sorted = arrange(op.getSorted(), [&](Index reg) { return held[reg]; });
    if (op.getPositions().use_empty())
      return context.give({sorted, nullptr});
    auto position = [&](Index reg) { return b.i32(mine[reg][op.getAxis()]); };
    return context.give({sorted, arrange(op.getPositions(), position)});
  }
};

const Register<Sort> sort;

} // namespace
} // namespace heddle::tile
