// Each move has a fast path of aligned vectors, and where that cannot be proved, one of single
// elements. The slow path is a real loop, so that it costs little to compile; since registers
// cannot be indexed, it goes through private memory.
#include "lowering/tile/dispatch/Fragments.h"

#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// For a spilled tile. With one at a time, each load would wait out its whole latency.
constexpr int64_t kRunsInFlight = 4;

void forEachDigit(const Digits &digits, Index number,
                  function_ref<void(const Digit &, Index)> visit) {
  for (const Digit &digit : digits) {
    visit(digit, &digit == &digits.back() ? number : number % digit.extent);
    number = number / digit.extent;
  }
}

int64_t runLength(const Window &window, const Layout &layout, int64_t longest = 16) {
  return window.runLength(std::gcd(longest, layout.contiguousRun(layout.rank() - 1)));
}

} // namespace

void advance(Indices &element, const Digits &digits, Index number) {
  forEachDigit(digits, number, [&](const Digit &digit, Index value) {
    if (!digit.replicates())
      element[digit.dim] += value * digit.stride;
  });
}

Index ownerOn(Axis axis, const Layout &layout, ArrayRef<Index> element) {
  Index number;
  int64_t place = 1;
  for (const Digit &digit : layout.digits(axis)) {
    if (!digit.replicates())
      number += element[digit.dim] / digit.stride % digit.extent * place;
    place *= digit.extent;
  }
  return number;
}

Indices warpOrigin(DispatchContext &context, const Layout &layout) {
  Indices element(layout.rank());
  advance(element, layout.digits(Axis::Warp), context.warp());
  return element;
}

ThreadElements::ThreadElements(DispatchContext &context, const Layout &layout)
    : builder(context.builder), layout(layout), first(warpOrigin(context, layout)) {
  advance(first, layout.digits(Axis::Lane), context.lane());
}

Indices ThreadElements::operator[](Index reg) const {
  Indices element = first;
  advance(element, layout.digits(Axis::Register), reg);
  return element;
}

Condition ThreadElements::isWithin(ArrayRef<int64_t> shape, Index reg) const {
  // The last thread's elements are the furthest along every axis.
  Coordinates furthest =
      layout.apply({reg.isConstant() ? reg.constant() : layout.size(Axis::Register) - 1,
                    layout.size(Axis::Lane) - 1, layout.size(Axis::Warp) - 1});
  Condition within;
  for (auto [dim, extent] : llvm::enumerate(shape))
    if (furthest[dim] >= extent)
      within = builder.both(within, builder.less((*this)[reg][dim], extent));
  return within;
}

Condition ThreadElements::isIn(const Window &window, Index reg) const {
  Condition within = isWithin(window.shape(), reg);
  return builder.both(within, window.holds((*this)[reg]));
}

Value pickRegisters(KernelBuilder &b, Value registers, const Layout &from, const Layout &to) {
  Registers held(b, registers);
  return tabulate(b, VectorType::get(to.size(Axis::Register), getElementTypeOrSelf(registers)),
                  [&](Index reg) {
                    Indices element(to.rank());
                    advance(element, to.digits(Axis::Register), reg);
                    return held[ownerOn(Axis::Register, from, element)];
                  });
}

Condition holdsFirstCopy(DispatchContext &context, const Layout &layout) {
  Condition isFirst;
  auto test = [&](const Digit &digit, Index value) {
    if (digit.replicates())
      isFirst = context.builder.both(isFirst, context.builder.equal(value, 0));
  };
  forEachDigit(layout.digits(Axis::Lane), context.lane(), test);
  forEachDigit(layout.digits(Axis::Warp), context.warp(), test);
  return isFirst;
}

SmallVector<Value> readFragment(DispatchContext &context, const Window &window,
                                const Layout &layout, Value padding) {
  KernelBuilder &b = context.builder;
  int64_t count = layout.size(Axis::Register), length = runLength(window, layout);
  ThreadElements mine(context, layout);
  std::optional<Registers> kept;
  if (padding && isa<VectorType>(padding.getType()))
    kept.emplace(b, padding);
  auto readRun = [&](Index reg, int64_t length) {
    Indices element = mine[reg];
    auto pad = [&] {
      SmallVector<Value> run(length, padding ? padding : b.zero(window.elementType()));
      for (int64_t step = 0; kept && step < length; ++step)
        run[step] = (*kept)[reg + step];
      return b.pack(run);
    };
    return b.unpack(
        b.choose(mine.isIn(window, reg), [&] { return window.read(element, length); }, pad));
  };
  auto type = VectorType::get(count, window.elementType());
  auto byRuns = [&] {
    int64_t batch = std::gcd(count / length, kRunsInFlight) * length;
    return tabulate(b, type, batch, [&](Index first) {
      SmallVector<Value> registers;
      for (int64_t reg = 0; reg < batch; reg += length)
        llvm::append_range(registers, readRun(first + reg, length));
      return registers;
    });
  };
  auto byElements = [&]() -> Value {
    if (isSpilled(count))
      return tabulate(b, type, [&](Index reg) { return readRun(reg, 1).front(); });
    Value staging = context.privateBuffer(type);
    b.loop(0, count, 1, [&](Index reg) {
      memref::StoreOp::create(b, readRun(reg, 1).front(), staging, b.value(reg));
    });
    return vector::LoadOp::create(b, type, staging, b.value(0));
  };
  return b.unpack(b.choose(window.allowsRuns(length), byRuns, byElements));
}

void forEachOwnedRun(DispatchContext &context, const Window &window, const Layout &layout,
                     Value registers, int64_t longest,
                     function_ref<void(ArrayRef<Index>, ArrayRef<Value>)> write) {
  KernelBuilder &b = context.builder;
  int64_t count = layout.size(Axis::Register), length = runLength(window, layout, longest);
  ThreadElements mine(context, layout);
  auto writeRun = [&](Index reg, ArrayRef<Value> run) {
    Indices element = mine[reg];
    b.when(mine.isIn(window, reg), [&] { write(element, run); });
  };
  auto byRunsOf = [&](int64_t length) {
    Registers held(b, registers);
    forEachRegister(b, count, length, [&](Index reg) {
      SmallVector<Value> run;
      for (int64_t step = 0; step < length; ++step)
        run.push_back(held[reg + step]);
      writeRun(reg, run);
    });
  };
  auto byRuns = [&] { byRunsOf(length); };
  auto byElements = [&] {
    if (isSpilled(count))
      return byRunsOf(1);
    Value staging = context.privateBuffer(cast<VectorType>(registers.getType()));
    vector::StoreOp::create(b, registers, staging, b.value(0));
    b.loop(0, count, 1,
           [&](Index reg) { writeRun(reg, {memref::LoadOp::create(b, staging, b.value(reg))}); });
  };
  b.when(holdsFirstCopy(context, layout),
         [&] { b.when(window.allowsRuns(length), byRuns, byElements); });
}

void writeFragment(DispatchContext &context, const Window &window, const Layout &layout,
                   Value registers) {
  forEachOwnedRun(
      context, window, layout, registers, /*longest=*/16,
      [&](ArrayRef<Index> element, ArrayRef<Value> run) { window.write(element, run); });
}

} // namespace heddle::tile
