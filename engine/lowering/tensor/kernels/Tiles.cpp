// Elementwise ops and reductions on register tiles. A reduction keeps a whole tile of partial
// results while it loops, so that threads meet only once, at the end.
#include "lowering/tensor/kernels/LoopTile.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

tile::Combiner combinerOf(Operation *join) {
  if (isa<arith::AddFOp, arith::AddIOp>(join))
    return tile::Combiner::Add;
  if (isa<arith::MulFOp, arith::MulIOp>(join))
    return tile::Combiner::Mul;
  return isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp>(join) ? tile::Combiner::Max
                                                                        : tile::Combiner::Min;
}

/// The axes of a kernel with reductions, and its passes over them.
class Rows {
public:
  Rows(Kernel &kernel, Point origin, Attribute layout)
      : kernel(kernel), origin(std::move(origin)), layout(layout),
        axes{kernel.schedule.row, kernel.schedule.column},
        reducesColumns(kernel.nest.loops[axes[1]].isReduction), reduced(axes[reducesColumns]),
        kept(axes[!reducesColumns]), reducedAxis(reducesColumns && kept != kNoLoop),
        result(kernel, this->origin, kept), whole(kernel, this->origin, axes, layout) {}

  /// Rows that fit one tile stay in registers from pass to pass. Longer ones are read again.
  Steps::Values sweep(ValueRange initial,
                      function_ref<Steps::Values(LoopTile &, ValueRange)> body) {
    if (int64_t length = kernel.nest.extent(reduced);
        whole.supply && ShapedType::isStatic(length) && length <= kernel.schedule.tile[reduced])
      return body(whole, initial);
    Steps steps(kernel, kernel.nest.reductionLoops());
    auto step = [&](Value counter, ValueRange carried) {
      LoopTile part(kernel, steps.at(origin, counter), axes, layout);
      part.supply = whole.supply;
      return body(part, carried);
    };
    return steps.loop(initial, step).getResults();
  }

  /// With only one row, every thread has its result.
  void once(function_ref<void()> store) {
    kernel.b.when(kept == kNoLoop ? kernel.b.equal(kernel.thread(), 0) : nullptr, store);
  }

  Kernel &kernel;
  Point origin;
  Attribute layout;
  std::array<int, 2> axes;
  bool reducesColumns;
  int reduced, kept, reducedAxis;
  LoopTile result, whole;
};

class Reduction {
public:
  Reduction(const Member &member, Rows &rows)
      : member(member), rows(rows), b(rows.kernel.b), sum(*matchAccumulation(member.op)),
        stored(getElementTypeOrSelf(member.written(0).value)), element(accumulatorType(stored)) {}

  /// Of the terms alone.
  Value total() {
    Value partial =
        rows.sweep(rows.whole.constant(neutral()),
                   [&](LoopTile &part, ValueRange before) {
                     Value term = part.convert(part.evaluate(sum.term, member), element);
                     return Steps::Values{
                         join(part, before.front(), part.mask(term, rows.reduced, neutral()))};
                   })
            .front();
    Value joined = reduce(combinerOf(sum.join), partial, rows.result);
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(sum.join))
      return keepNans(partial, joined, rows.whole, rows.result);
    return joined;
  }

  Value withStart(const Group &group, Value terms) {
    LoopTile &result = rows.result;
    Value start = result.convert(result.start(group, member, 0), element);
    return result.convert(join(result, start, terms), stored);
  }

private:
  TypedAttr neutral() {
    tile::Combiner combiner = combinerOf(sum.join);
    bool isMax = combiner == tile::Combiner::Max;
    if (combiner == tile::Combiner::Add || combiner == tile::Combiner::Mul) {
      bool isOne = combiner == tile::Combiner::Mul;
      return isa<FloatType>(element) ? TypedAttr(b.getFloatAttr(element, isOne ? 1.0 : -0.0))
                                     : b.getIntegerAttr(element, isOne);
    }
    if (isa<arith::MaxNumFOp, arith::MinNumFOp>(sum.join))
      return b.getFloatAttr(element, NAN);
    if (isa<FloatType>(element))
      return b.getFloatAttr(element, isMax ? -INFINITY : INFINITY);
    unsigned bits = sum.term.getType().getIntOrFloatBitWidth();
    APInt end = isMax ? APInt::getSignedMinValue(bits) : APInt::getSignedMaxValue(bits);
    return b.getIntegerAttr(element, end.getSExtValue());
  }

  Value join(LoopTile &loopTile, Value x, Value y) {
    OperationState state(sum.join->getLoc(), sum.join->getName(),
                         {loopTile.flush(x), loopTile.flush(y)}, x.getType());
    return loopTile.flush(b.OpBuilder::create(state)->getResult(0));
  }

  Value reduce(tile::Combiner combiner, Value partial, LoopTile &result) {
    return tile::ReduceOp::create(b, result.typeOf(element), combiner, partial, rows.reducedAxis);
  }

  /// tile.reduce skips NaNs, but maximumf and minimumf hand them on.
  Value keepNans(Value partial, Value total, LoopTile &whole, LoopTile &result) {
    auto isNan = [&](Value x) { return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x); };
    Value onlyNans =
        arith::SelectOp::create(b, isNan(partial), partial, whole.constant(b.getZeroAttr(element)));
    Value anyNan = reduce(tile::Combiner::Add, onlyNans, result);
    return arith::SelectOp::create(b, isNan(anyNan), anyNan, total);
  }

  const Member &member;
  Rows &rows;
  KernelBuilder &b;
  Accumulation sum;
  Type stored, element;
};

void emitReduction(const Group &group, Rows &rows) {
  Reduction reduction(group.members.front(), rows);
  Value total = reduction.total();
  rows.once([&] { rows.result.finish(group, reduction.withStart(group, total)); });
}

/// A value for each row stays in registers. One for each element is computed in every pass that
/// needs it.
void emitRows(const Group &group, Rows &rows) {
  KernelBuilder &b = rows.kernel.b;
  DenseMap<Value, Value> perRow;
  DenseMap<Value, const Member *> perElement;
  rows.whole.supply = [&](LoopTile &part, Value array) -> Value {
    if (const Member *member = perElement.lookup(array))
      return part.apply(*member)[cast<OpResult>(array).getResultNumber()];
    Value value = perRow.lookup(array);
    if (!value || rows.kept == kNoLoop)
      return value ? part.splat(value) : nullptr;
    return tile::BroadcastOp::create(b, part.typeOf(getElementTypeOrSelf(value)), value,
                                     rows.reducedAxis);
  };
  for (const Member &member : group.members) {
    linalg::LinalgOp op = member.op;
    b.setLoc(op.getLoc());
    auto outputs = llvm::filter_to_vector(llvm::seq<int>(op.getNumDpsInits()), [&](int output) {
      return group.escapes(member, output);
    });
    if (member.written(0).uses(rows.reduced)) {
      for (Value result : op->getResults())
        perElement[result] = &member;
      if (!outputs.empty())
        rows.sweep({}, [&](LoopTile &part, ValueRange) {
          for (int output : outputs)
            part.write(op->getNumResults() ? part.read(member.written(output))
                                           : part.apply(member)[output],
                       member.written(output));
          return Steps::Values();
        });
      continue;
    }
    Steps::Values values;
    if (op.getNumReductionLoops()) {
      Reduction reduction(member, rows);
      values = {reduction.withStart(group, reduction.total())};
    } else {
      values = rows.result.apply(member);
    }
    for (auto [output, value] : llvm::enumerate(values))
      rows.result.define(member.written(output).value,
                         perRow[member.written(output).value] = value);
    for (int output : outputs)
      rows.once([&] { rows.result.write(values[output], member.written(output)); });
  }
}

} // namespace

void emitTiles(const Plan &plan, const Target &target, Kernel &kernel) {
  std::array axes{plan.schedule.row, plan.schedule.column};
  Attribute layout = threadLayout(kernel, axes, target);
  kernel.launch(axes, [&](const Point &origin) {
    if (plan.group.root().getNumReductionLoops() > 0) {
      Rows rows(kernel, origin, layout);
      return plan.group.revisitsRows() ? emitRows(plan.group, rows)
                                       : emitReduction(plan.group, rows);
    }
    LoopTile loopTile(kernel, origin, axes, layout);
    Steps::Values start;
    for (int output : llvm::seq<int>(plan.group.root().getNumDpsInits()))
      start.push_back(plan.group.startOf(output) ? loopTile.start(plan.group, output) : nullptr);
    loopTile.finish(plan.group, loopTile.apply(plan.group.members.front(), start));
  });
}

} // namespace heddle::tensors
