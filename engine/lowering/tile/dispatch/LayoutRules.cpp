#include "lowering/tile/dispatch/LayoutRules.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"

using namespace mlir;

namespace heddle::tile {
namespace {

using Known = std::optional<Layout>;

LayoutNeeds ofSource(Known layout) { return {{std::move(layout)}, std::nullopt}; }
LayoutNeeds ofResult(Known layout) { return {{std::nullopt}, std::move(layout)}; }

/// Each element becomes `count` neighbours along `dim`, in consecutive registers.
Layout widened(const Layout &layout, int dim, int64_t count) {
  LayoutParts parts = layout.parts();
  parts.shape[dim] *= count;
  for (Axis axis : kAllAxes)
    for (Digit &digit : parts.digits(axis))
      digit.stride *= digit.dim == dim ? count : 1;
  parts.registers.insert(parts.registers.begin(), {count, dim, 1});
  return Layout(parts);
}

/// Each `count` neighbours become one element, if one thread has them all.
Known narrowed(const Layout &layout, int dim, int64_t count) {
  LayoutParts parts = layout.parts();
  auto first = llvm::find_if(
      parts.registers, [&](const Digit &digit) { return digit.dim == dim && digit.stride == 1; });
  if (first == parts.registers.end() || first->extent % count)
    return count == 1 ? Known(layout) : std::nullopt;
  *first = {first->extent / count, dim, count};
  parts.shape[dim] /= count;
  for (Axis axis : kAllAxes)
    for (Digit &digit : parts.digits(axis))
      digit.stride /= digit.dim == dim ? count : 1;
  return Layout(parts);
}

LayoutNeeds relate(UnpackOp op, const Known &source, const Known &result) {
  int axis = op.getAxis();
  int64_t values = op.getValuesPerByte(), bytes = op.getInterleaved() ? 4 : 1;
  if (result && narrowed(*result, axis, values * bytes))
    return ofSource(narrowed(*result, axis, values));
  if (!source)
    return ofSource(std::nullopt);
  Layout packed = *source;
  if (!narrowed(packed, axis, bytes)) {
    Shape words = op.getSource().getType().getShape();
    auto spread = words == packed.shape() ? coalescedLayout : coalescedOrPadded;
    words[axis] /= bytes;
    packed =
        widened(spread(words, 1, packed.size(Axis::Lane), packed.size(Axis::Warp)), axis, bytes);
  }
  return {{packed}, widened(packed, axis, values)};
}

/// Padding at the end of an axis has to stay at the end of one: 31x128, padded to 32x128, can
/// become 31x4x32 or 3968, but not 128x31.
Known reshapedWithPadding(const Layout &layout, ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  Shape padded = to;
  for (auto [dim, extent] : llvm::enumerate(layout.shape())) {
    if (extent == from[dim])
      continue;
    int64_t inner = llvm::product_of(from.drop_front(dim));
    size_t twin = to.size() - 1;
    while (llvm::product_of(to.drop_front(twin)) < inner)
      --twin;
    if (from[dim] == 1 || llvm::product_of(to.drop_front(twin)) != inner ||
        extent * to[twin] % from[dim])
      return std::nullopt;
    padded[twin] = extent * to[twin] / from[dim];
  }
  return layout.reshape(padded);
}

/// If it cuts a digit unevenly, the op needs nothing, and moves the elements itself.
LayoutNeeds relate(ReshapeOp op, const Known &source, const Known &result) {
  Layout order = orderOf(op);
  auto through = [](const Known &layout, const Known &other, ArrayRef<int64_t> shape) {
    Known flat = layout && other ? layout->composeWithInverse(*other) : std::nullopt;
    return flat ? flat->reshape(shape) : std::nullopt;
  };
  Known flat = source ? source->reshape({order.elementCount()}) : std::nullopt;
  ArrayRef<int64_t> from = op.getSource().getType().getShape(), to = order.shape();
  Known forward = through(flat, order.inverse(), to), backward = through(result, order, from);
  if (source && ArrayRef(source->shape()) != from && !op.getOrder())
    forward = reshapedWithPadding(*source, from, to);
  if (result && ArrayRef(result->shape()) != to && !op.getOrder())
    backward = reshapedWithPadding(*result, to, from);
  return forward && backward != source ? ofResult(forward) : ofSource(backward);
}

/// Without the slowest digits along each axis that is cut, if those are registers.
Known cutTo(const Layout &layout, ArrayRef<int64_t> whole, ArrayRef<int64_t> part) {
  LayoutParts parts = layout.parts();
  for (int dim = 0; dim < layout.rank(); ++dim)
    for (int64_t &extent = parts.shape[dim]; part[dim] != whole[dim] && extent != part[dim];) {
      auto slowest = llvm::find_if(parts.registers, [&](const Digit &digit) {
        return digit.dim == dim && digit.extent > 1 && digit.extent * digit.stride == extent;
      });
      if (slowest == parts.registers.end() ||
          (part[dim] % slowest->stride && slowest->stride % part[dim]))
        return std::nullopt;
      slowest->extent = std::max<int64_t>(part[dim] / slowest->stride, 1);
      extent = slowest->extent * slowest->stride;
    }
  return Layout(parts);
}

/// For an op whose tiles have that layout's shape, or that without `axis`.
LayoutNeeds spreadFrom(const Known &layout, TileOp op, int axis) {
  auto needOf = [&](Value value) -> Known {
    if (!layout || !isa<TensorType>(value.getType()))
      return std::nullopt;
    return shapeOf(value).size() == layout->rank() ? *layout : layout->slice(axis);
  };
  return {llvm::map_to_vector<3>(op->getOperands(), needOf),
          op->getNumResults() ? needOf(op->getResult(0)) : std::nullopt};
}

/// Of the first of these tiles that has the rank and a layout.
Known firstKnown(ValueRange operands, ValueRange results, size_t rank, KnownLayouts known) {
  for (Value value : llvm::concat<Value>(operands, results))
    if (Known layout = known(value); layout && layout->rank() == rank)
      return layout;
  return std::nullopt;
}

LayoutNeeds relate(ConcatOp op, KnownLayouts known) {
  Value first = op.getSources().front();
  int axis = op.getAxis();
  if (!llvm::all_equal(llvm::map_range(op.getSources(), shapeOf)))
    return {};
  Known part = firstKnown(op.getSources(), {}, shapeOf(first).size(), known);
  if (Known whole = known(op); whole && !part)
    part = cutTo(*whole, shapeOf(op), shapeOf(first));
  if (!part || part->shape()[axis] != shapeOf(first)[axis])
    return {};
  return {SmallVector<Known, 3>(op.getSources().size(), part),
          part->repeat(Axis::Register, axis, op.getSources().size())};
}

LayoutNeeds relateOne(TileOp op, const Known &source, const Known &result) {
  if (auto slice = dyn_cast<SliceOp>(*op); slice && source)
    return ofResult(cutTo(*source, shapeOf(slice.getSource()), shapeOf(slice)));
  if (auto reduce = dyn_cast<ReduceOp>(*op); reduce && source)
    return ofResult(source->slice(reduce.getAxis()));
  if (auto broadcast = dyn_cast<BroadcastOp>(*op); broadcast && result)
    return ofSource(result->slice(broadcast.getAxis()));
  if (isa<TransposeOp>(*op) && (source || result))
    return source ? ofResult(source->transposed()) : ofSource(result->transposed());
  if (auto unpack = dyn_cast<UnpackOp>(*op))
    return relate(unpack, source, result);
  if (auto reshape = dyn_cast<ReshapeOp>(*op))
    return relate(reshape, source, result);
  return {};
}

} // namespace

Layout layoutOfCopy(GatherCopyOp op, const DispatchContext &context) {
  int64_t run = std::max<int64_t>(16 / elementBytes(getElementTypeOrSelf(op.getTarget())), 1);
  return coalescedLayout(shapeOf(op.getTarget()), run, context.lanes(), context.warps());
}

LayoutNeeds relateLayouts(TileOp op, const DispatchContext &context, KnownLayouts known) {
  ValueRange operands = op->getOperands(), results = op->getResults();
  auto spread = [&](ValueRange first, ValueRange second, Value whole, int axis = -1) {
    int rank = shapeOf(whole).size();
    return spreadFrom(firstKnown(first, second, rank, known), op, axis < 0 ? rank - 1 : axis);
  };
  if (isa<GatherOp, RandomOp>(*op))
    return spread(results, operands, results[0]);
  if (isa<ScatterOp, AtomicOp, AtomicCasOp, ScanOp, SortOp>(*op))
    return spread(operands, results, operands[0]);
  if (auto reduce = dyn_cast<ReduceWithOp>(*op))
    return spread(operands, {}, operands[0], reduce.getAxis());
  if (auto copy = dyn_cast<GatherCopyOp>(*op))
    return spreadFrom(layoutOfCopy(copy, context), op, shapeOf(copy.getTarget()).size() - 1);
  if (auto take = dyn_cast<TakeOp>(*op)) {
    Known layout = firstKnown(operands[1], results, shapeOf(take).size(), known);
    return {{std::nullopt, layout}, layout};
  }
  if (auto concat = dyn_cast<ConcatOp>(*op))
    return relate(concat, known);
  if (operands.size() == 1 && results.size() == 1)
    return relateOne(op, known(operands[0]), known(results[0]));
  return {};
}

bool hasRelatedLayouts(TileOp op, const DispatchContext &context) {
  auto written = [](Value value) { return layoutOf(value.getType()); };
  LayoutNeeds needs = relateLayouts(op, context, written);
  bool needsAny = needs.result.has_value(), isMet = true;
  for (auto [operand, layout] : llvm::zip(op->getOperands(), needs.operands)) {
    needsAny |= layout.has_value();
    isMet &= !layout || layout == written(operand);
  }
  for (Value result : op->getResults())
    isMet &= !needs.result || !written(result) || needs.result == written(result);
  return isMet && (needsAny || isa<GatherCopyOp>(*op));
}

Layout orderOf(ReshapeOp op) {
  return op.getOrder() ? op.getOrder()->getValue() : Layout::rowMajor(op.getType().getShape());
}

} // namespace heddle::tile
