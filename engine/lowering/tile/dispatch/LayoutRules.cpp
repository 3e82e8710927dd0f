#include "lowering/tile/dispatch/LayoutRules.h"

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

} // namespace

LayoutNeeds relateLayouts(TileOp op, const Known &source, const Known &result) {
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

bool hasRelatedLayouts(TileOp op) {
  Known source = layoutOf(op->getOperand(0).getType());
  Known result = layoutOf(op->getResult(0).getType());
  LayoutNeeds needs = relateLayouts(op, source, result);
  Known ofSource = needs.operands.empty() ? std::nullopt : needs.operands.front();
  return (ofSource || needs.result) && (!ofSource || ofSource == source) &&
         (!needs.result || !result || needs.result == result);
}

Layout orderOf(ReshapeOp op) {
  return op.getOrder() ? op.getOrder()->getValue() : Layout::rowMajor(op.getType().getShape());
}

} // namespace heddle::tile
