// The ops that change a tensor's shape, or combine its elements.
#include "lowering/triton/Translator.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tt {
namespace {

/// Applies `change` to a tensor of numbers, or to the offsets of a tensor of pointers.
Parts onElements(Value original, Translator &t, function_ref<Value(Value)> change) {
  Parts parts = t.partsOf(original);
  parts.back() = change(parts.back());
  return parts;
}

template <typename Op>
Parts translateReshape(Op op, Translator &t) {
  Extents shape = squeezed(shapeOf(op.getType()));
  return onElements(op.getSource(), t, [&](Value tile) { return reshaped(t.b, tile, shape); });
}

Parts translateRange(RangeOp op, Translator &t) {
  Type type = t.typeOf(op);
  Value start = constantOf(t.b, type, op.getStartAttr().getInt());
  return {isa<TensorType>(type) ? t.b.make<arith::AddIOp>(tile::IotaOp::create(t.b, type, 0), start)
                                : start};
}

Parts translateBroadcast(BroadcastOp op, Translator &t) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  Extents axes;
  for (auto [axis, extent] : llvm::enumerate(op.getSource().getType().getShape()))
    if (extent != 1)
      axes.push_back(squeezedAxis(shape, axis));
  return onElements(op.getSource(), t,
                    [&](Value tile) { return tile::spread(t.b, tile, axes, squeezed(shape)); });
}

Parts translateTrans(TransOp op, Translator &t) {
  ArrayRef<int64_t> shape = op.getSource().getType().getShape();
  Extents order;
  for (int32_t axis : op.getOrder())
    if (shape[axis] != 1)
      order.push_back(squeezedAxis(shape, axis));
  return onElements(op.getSource(), t,
                    [&](Value tile) { return tile::permuted(t.b, tile, order); });
}

/// Both take the shape of the result, but for half of its last axis.
template <typename Op>
Parts translatePair(Op op, Translator &t) {
  Parts parts = t.partsOf(op.getLhs()), other = t.partsOf(op.getRhs());
  if (parts.size() > 1 && parts.front() != other.front())
    return t.refuse("the pointers of one tensor have to point into one argument");
  Extents shape = squeezed(op.getType().getShape()), half = shape;
  half.back() /= 2;
  Parts halves{reshaped(t.b, parts.back(), half), reshaped(t.b, other.back(), half)};
  parts.back() =
      tile::ConcatOp::create(t.b, t.typesOf(op.getType()).back(), halves, shape.size() - 1);
  return parts;
}

Parts translateSplit(SplitOp op, Translator &t) {
  Parts both;
  for (int64_t side : {0, 1})
    both.append(onElements(op.getSource(), t, [&](Value tile) {
      Extents half(tile::shapeOf(tile)), start(half.size());
      half.back() = 1;
      start.back() = side;
      return t.squeeze(
          tile::SliceOp::create(t.b, tileType(half, getElementTypeOrSelf(tile)), tile, start));
    }));
  return both;
}

Parts translateGather(GatherOp op, Translator &t) {
  Value positions = t.whole(op.getIndices());
  return onElements(op.getSource(), t, [&](Value tile) {
    Type type = tileType(op.getType().getShape(), getElementTypeOrSelf(tile));
    tile = reshaped(t.b, tile, op.getSource().getType().getShape());
    return t.squeeze(tile::TakeOp::create(t.b, type, tile, positions, op.getAxis()));
  });
}

/// If the region is one of the ops that tile.reduce has a word for.
std::optional<tile::Combiner> combinerOf(Block &body) {
  Operation &op = body.front();
  if (body.getNumArguments() != 2 || op.getNumOperands() != 2 || op.getNextNode() != &body.back() ||
      !std::is_permutation(op.operand_begin(), op.operand_end(), body.args_begin()) ||
      body.back().getOperand(0).getDefiningOp() != &op || op.getResult(0).getType().isInteger(1))
    return std::nullopt;
  using enum tile::Combiner;
  return TypeSwitch<Operation *, std::optional<tile::Combiner>>(&op)
      .Case<arith::AddFOp, arith::AddIOp>([](auto) { return Add; })
      .Case<arith::MulFOp, arith::MulIOp>([](auto) { return Mul; })
      .Case<arith::MaxNumFOp, arith::MaxSIOp>([](auto) { return Max; })
      .Case<arith::MinNumFOp, arith::MinSIOp>([](auto) { return Min; })
      .Default(std::nullopt);
}

/// With its calls inlined, the region is often a single op.
template <typename Op, typename TileOp>
Parts translateCombining(Op op, Translator &t) {
  ArrayRef<int64_t> shape = shapeOf(op.getSources().front().getType());
  Parts sources = t.partsOf(op.getSources());
  if (shape[op.getAxis()] == 1)
    return sources;
  int64_t axis = squeezedAxis(shape, op.getAxis());
  auto made = TileOp::create(t.b, t.typesOf(op.getResultTypes()), sources, axis);
  t.translateRegion(op.getBody(), made.getRegion(), [&](Operation *, const Parts &results) {
    tile::YieldOp::create(t.b, results);
  });
  if constexpr (std::is_same_v<Op, ScanOp>) {
    made.setReverse(op.getReverse());
  } else if (std::optional<tile::Combiner> how =
                 t.hasFailed() ? std::nullopt : combinerOf(made.getRegion().front())) {
    made.erase();
    return {tile::ReduceOp::create(t.b, t.typeOf(op.getResult(0)), *how, sources[0], axis)};
  }
  return made.getResults();
}

Parts translateHistogram(HistogramOp op, Translator &t) {
  KernelBuilder &b = t.b;
  int64_t count = op.getSource().getType().getNumElements();
  Value bins = tile::AllocOp::create(b, tile::bufferType(op.getType().getShape(), b.getI32Type()),
                                     tile::LayoutAttr());
  tile::FillOp::create(b, b.zero(b.getI32Type()), bins);
  Value ones = constantOf(b, tileType(count, b.getI32Type()), 1);
  Value values = reshaped(b, t[op.getSource()], count);
  Value mask = op.getMask() ? reshaped(b, t[op.getMask()], count) : nullptr;
  tile::AtomicOp::create(b, ones.getType(), tile::Update::addi, ones, bins, values, mask, nullptr,
                         nullptr);
  return {t.squeeze(tile::LoadOp::create(b, op.getType(), bins, ValueRange(), nullptr))};
}

const Rule rules[] = {translateReshape<SplatOp>,
                      translateReshape<UnsplatOp>,
                      translateReshape<ExpandDimsOp>,
                      translateReshape<ReshapeOp>,
                      translateRange,
                      translateBroadcast,
                      translateTrans,
                      translatePair<CatOp>,
                      translatePair<JoinOp>,
                      translateSplit,
                      translateGather,
                      translateHistogram,
                      translateCombining<ReduceOp, tile::ReduceWithOp>,
                      translateCombining<ScanOp, tile::ScanOp>};

} // namespace
} // namespace heddle::tt
