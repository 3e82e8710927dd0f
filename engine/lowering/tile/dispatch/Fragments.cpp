// Each move has a fast path of aligned vectors, and where that cannot be proved, one of single
// elements. The slow path is a real loop, so that it costs little to compile; since registers
// cannot be indexed, it goes through private memory.
#include "lowering/tile/dispatch/Fragments.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {
namespace {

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
    : registers(layout.digits(Axis::Register)), first(warpOrigin(context, layout)) {
  advance(first, layout.digits(Axis::Lane), context.lane());
}

Indices ThreadElements::operator[](Index reg) const {
  Indices element = first;
  advance(element, registers, reg);
  return element;
}

SmallVector<int64_t> registersInSlice(const Layout &layout, int dim) {
  Layout slice = layout.slice(dim);
  SmallVector<int64_t> registers;
  for (int64_t reg = 0; reg < layout.size(Axis::Register); ++reg) {
    Coordinates element = layout.apply({reg});
    element.erase(element.begin() + dim);
    registers.push_back(slice.owner(element).reg);
  }
  return registers;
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
  Builder &b = context.builder;
  int64_t count = layout.size(Axis::Register), length = runLength(window, layout);
  ThreadElements mine(context, layout);
  auto readRun = [&](Index reg, int64_t length) {
    Indices element = mine[reg];
    auto pad = [&] {
      return b.pack(SmallVector<Value>(length, padding ? padding : b.zero(window.elementType())));
    };
    return b.unpack(
        b.choose(window.holds(element), [&] { return window.read(element, length); }, pad));
  };
  auto byRuns = [&] {
    SmallVector<Value> registers;
    for (int64_t reg = 0; reg < count; reg += length)
      llvm::append_range(registers, readRun(reg, length));
    return b.pack(registers);
  };
  auto byElements = [&]() -> Value {
    auto type = VectorType::get(count, window.elementType());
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
  Builder &b = context.builder;
  int64_t count = layout.size(Axis::Register), length = runLength(window, layout, longest);
  ThreadElements mine(context, layout);
  auto writeRun = [&](Index reg, ArrayRef<Value> run) {
    Indices element = mine[reg];
    b.when(window.holds(element), [&] { write(element, run); });
  };
  auto byRuns = [&] {
    SmallVector<Value> elements = b.unpack(registers);
    for (int64_t reg = 0; reg < count; reg += length)
      writeRun(reg, ArrayRef(elements).slice(reg, length));
  };
  auto byElements = [&] {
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
