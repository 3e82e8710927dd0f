// Along the axis, a layout has digits of up to three kinds. Registers are joined in the thread,
// lanes by a butterfly of shuffles, and warps through scratch. Every thread that shares a result
// joins the same values in the same order, so they all get the very same one.
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/LayoutRules.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Narrow types are joined in 32 bits, which is both more accurate and what shuffles move.
Type workingType(ReduceOp op) {
  Type element = op.getSource().getType().getElementType();
  if (element.getIntOrFloatBitWidth() >= 32)
    return element;
  mlir::Builder b(op.getContext());
  return isa<FloatType>(element) ? Type(b.getF32Type()) : b.getI32Type();
}

Value join(Builder &b, Combiner combiner, Value x, Value y) {
  using enum arith::AtomicRMWKind;
  constexpr arith::AtomicRMWKind floats[] = {addf, mulf, maxnumf, minnumf};
  constexpr arith::AtomicRMWKind integers[] = {addi, muli, maxs, mins};
  auto kind = (isa<FloatType>(x.getType()) ? floats : integers)[int(combiner)];
  return arith::getReductionOp(kind, b, b.getLoc(), x, y);
}

/// As a tree, which has a short chain of dependencies and a small rounding error.
Value joinAll(Builder &b, Combiner combiner, ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  Value left = joinAll(b, combiner, values.take_front(values.size() / 2));
  return join(b, combiner, left, joinAll(b, combiner, values.drop_front(values.size() / 2)));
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

struct Reduce : VariantOf<ReduceOp> {
  Reduce() : VariantOf("shuffle", 0, Reach::Cluster) {}

  void check(ReduceOp op, const DispatchContext &, Predicates &require) const override {
    require("the result's layout is a slice of the source's", hasRelatedLayouts(op));
    require("the elements have at most 64 bits", elementBytes(workingType(op)) <= 8);
  }

  int64_t scratchBytes(ReduceOp op, const DispatchContext &context) const override {
    Layout partial = partialLayout(*layoutOf(op.getSource().getType()), op.getAxis());
    return partial.shape()[op.getAxis()] == 1
               ? 0
               : exchangeBytes(context, partial.shape(), workingType(op));
  }

  Value generate(ReduceOp op, DispatchContext &context) const override {
    Builder &b = context.builder;
    Layout layout = *layoutOf(op.getSource().getType());
    int axis = op.getAxis();
    auto joinRows = [&](Value registers, const Layout &held) {
      SmallVector<SmallVector<Value>> rows(held.slice(axis).size(Axis::Register));
      for (auto [value, row] : llvm::zip(b.unpack(registers), registersInSlice(held, axis)))
        rows[row].push_back(value);
      return llvm::map_to_vector(rows,
                                 [&](auto &row) { return joinAll(b, op.getCombiner(), row); });
    };
    SmallVector<Value> results =
        joinRows(b.convert(context.registers(op.getSource()), workingType(op)), layout);

    int64_t place = 1;
    for (const Digit &digit : layout.digits(Axis::Lane)) {
      bool isJoined = digit.dim == axis && joinsLanes(layout);
      for (int64_t bit = place; isJoined && bit < place * digit.extent; bit *= 2)
        for (Value &mine : results) {
          auto other = gpu::ShuffleOp::create(b, mine, bit, context.lanes(), gpu::ShuffleMode::XOR);
          mine = join(b, op.getCombiner(), mine, other.getShuffleResult());
        }
      place *= digit.extent;
    }

    Layout partial = partialLayout(layout, axis);
    if (int64_t parts = partial.shape()[axis]; parts > 1) {
      Layout gathered = layout.slice(axis).insertDim(axis).repeat(Axis::Register, axis, parts);
      results = joinRows(exchange(context, b.pack(results), partial, gathered), gathered);
    }
    Value joined = isa<TensorType>(op.getResult().getType()) ? b.pack(results) : results.front();
    return b.convert(joined, getElementTypeOrSelf(op.getResult()));
  }
};

const Register<Reduce> reduce;

} // namespace
} // namespace heddle::tile
