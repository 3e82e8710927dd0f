// Along the axis, a layout has digits of up to three kinds. Registers are joined in the thread,
// lanes by a butterfly of shuffles, and warps through scratch. Every thread that shares a result
// joins the same values in the same order, so they all get the very same one.
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Spill.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// A spilled tile is joined in a loop, this many terms at a time.
constexpr int64_t kTermsInTree = 16;

/// Narrow types are joined in 32 bits, which is both more accurate and what shuffles move.
Type workingType(ReduceOp op) {
  Type element = op.getSource().getType().getElementType();
  if (element.getIntOrFloatBitWidth() >= 32)
    return element;
  Builder b(op.getContext());
  return isa<FloatType>(element) ? Type(b.getF32Type()) : b.getI32Type();
}

Value join(KernelBuilder &b, Combiner combiner, Value x, Value y) {
  using enum arith::AtomicRMWKind;
  constexpr arith::AtomicRMWKind kFloats[] = {addf, mulf, maxnumf, minnumf};
  constexpr arith::AtomicRMWKind kIntegers[] = {addi, muli, maxs, mins};
  auto kind = (isa<FloatType>(x.getType()) ? kFloats : kIntegers)[int(combiner)];
  return arith::getReductionOp(kind, b, b.getLoc(), x, y);
}

/// What leaves any value as it is. `max` and `min` skip NaNs.
Value identity(KernelBuilder &b, Combiner combiner, Type type) {
  if (isa<FloatType>(type)) {
    constexpr double kFloats[] = {-0.0, 1, NAN, NAN};
    return arith::ConstantOp::create(b, b.getFloatAttr(type, kFloats[int(combiner)]));
  }
  unsigned bits = type.getIntOrFloatBitWidth();
  const APInt integers[] = {APInt(bits, 0), APInt(bits, 1), APInt::getSignedMinValue(bits),
                            APInt::getSignedMaxValue(bits)};
  return arith::ConstantIntOp::create(b, type, integers[int(combiner)]);
}

/// As a tree, which has a short chain of dependencies and a small rounding error.
Value joinAll(KernelBuilder &b, Combiner combiner, ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  Value left = joinAll(b, combiner, values.take_front(values.size() / 2));
  return join(b, combiner, left, joinAll(b, combiner, values.drop_front(values.size() / 2)));
}

/// Joins each thread's registers along the axis, which ends at `extent` and is padded from there.
Value joinRegisters(DispatchContext &context, ReduceOp op, Value vector, const Layout &layout,
                    int64_t extent) {
  KernelBuilder &b = context.builder;
  int axis = op.getAxis();
  Layout rows = layout.slice(axis).insertDim(axis);
  Digits along = layout.digits(Axis::Register);
  std::erase_if(along, [&](const Digit &digit) { return digit.dim != axis; });
  int64_t count = layout.size(Axis::Register) / rows.size(Axis::Register);
  Shape shape = layout.shape();
  shape[axis] = extent;
  Registers held(b, vector);
  ThreadElements mine(context, layout);
  Value neutral = identity(b, op.getCombiner(), workingType(op));
  auto joinTerms = [&](Index row, Index first, int64_t length) {
    SmallVector<Value> terms;
    for (int64_t term = 0; term < length; ++term) {
      Indices element(layout.rank());
      advance(element, rows.digits(Axis::Register), row);
      advance(element, along, first + term);
      Index reg = ownerOn(Axis::Register, layout, element);
      terms.push_back(b.select(mine.isWithin(shape, reg), held[reg], neutral));
    }
    return joinAll(b, op.getCombiner(), terms);
  };
  auto type = VectorType::get(rows.size(Axis::Register), workingType(op));
  if (!isSpilled(layout.size(Axis::Register)))
    return tabulate(b, type, [&](Index row) { return joinTerms(row, 0, count); });
  return tabulateInLoop(b, type, 1, [&](Index row) -> SmallVector<Value> {
    int64_t odd = count % kTermsInTree;
    auto joinMore = [&](OpBuilder &, Location, Value first, ValueRange earlier) {
      Value more = joinTerms(row, b.index(first), kTermsInTree);
      scf::YieldOp::create(b, join(b, op.getCombiner(), earlier.front(), more));
    };
    Value initial = odd ? joinTerms(row, 0, odd) : neutral;
    SmallVector<Value> bounds = b.values({odd, count, kTermsInTree});
    return scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], initial, joinMore).getResults();
  });
}

/// A butterfly needs that. Other lanes go through scratch, as warps do.
bool joinsLanes(const Layout &layout) { return llvm::isPowerOf2_64(layout.size(Axis::Lane)); }

/// The layout of the partial results, in which the axis counts those that are still to be joined.
Layout partialLayout(const Layout &layout, int axis) {
  LayoutParts parts = layout.slice(axis).insertDim(axis).parts();
  for (Axis apart : {Axis::Lane, Axis::Warp}) {
    if (apart == Axis::Lane && joinsLanes(layout))
      continue;
    parts.digits(apart) = layout.digits(apart);
    for (Digit &digit : parts.digits(apart))
      if (digit.dim == axis)
        digit.stride = std::exchange(parts.shape[axis], parts.shape[axis] * digit.extent);
  }
  return Layout(parts);
}

/// The partial results without the padding along other axes.
Shape partialShape(ReduceOp op, const Layout &partial) {
  Shape shape = op.getSource().getType().getShape();
  shape[op.getAxis()] = partial.shape()[op.getAxis()];
  return shape;
}

struct Reduce : VariantOf<ReduceOp> {
  Reduce() : VariantOf("shuffle", 0, Reach::Cluster) {}

  void check(ReduceOp op, const DispatchContext &context, Predicates &require) const override {
    require("the result's layout is a slice of the source's", hasRelatedLayouts(op, context));
    require("the elements have at most 64 bits", elementBytes(workingType(op)) <= 8);
  }

  int64_t scratchBytes(ReduceOp op, const DispatchContext &context) const override {
    Layout partial = partialLayout(*layoutOf(op.getSource().getType()), op.getAxis());
    return partial.shape()[op.getAxis()] == 1
               ? 0
               : exchangeBytes(context, partialShape(op, partial), workingType(op));
  }

  Value generate(ReduceOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getSource().getType());
    int axis = op.getAxis();
    Value results =
        joinRegisters(context, op, b.convert(context.registers(op.getSource()), workingType(op)),
                      layout, op.getSource().getType().getDimSize(axis));

    int64_t place = 1;
    for (const Digit &digit : layout.digits(Axis::Lane)) {
      bool isJoined = digit.dim == axis && joinsLanes(layout);
      for (int64_t bit = place; isJoined && bit < place * digit.extent; bit *= 2) {
        Registers held(b, results);
        results = tabulate(b, cast<VectorType>(results.getType()), [&](Index reg) {
          Value mine = held[reg];
          auto other = gpu::ShuffleOp::create(b, mine, bit, context.lanes(), gpu::ShuffleMode::XOR);
          return join(b, op.getCombiner(), mine, other.getShuffleResult());
        });
      }
      place *= digit.extent;
    }

    Layout partial = partialLayout(layout, axis);
    if (int64_t parts = partial.shape()[axis]; parts > 1) {
      Layout gathered = layout.slice(axis).insertDim(axis).repeat(Axis::Register, axis, parts);
      results = exchange(context, results, partialShape(op, partial), partial, gathered);
      results = joinRegisters(context, op, results, gathered, parts);
    }
    Value joined = isa<TensorType>(op.getResult().getType()) ? results : b.unpack(results).front();
    return b.convert(joined, getElementTypeOrSelf(op.getResult()));
  }
};

const Register<Reduce> reduce;

} // namespace
} // namespace heddle::tile
