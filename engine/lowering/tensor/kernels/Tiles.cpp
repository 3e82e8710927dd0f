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

class Reduction {
public:
  Reduction(const Plan &plan, Kernel &kernel, Attribute layout)
      : plan(plan), kernel(kernel), b(kernel.b), layout(layout),
        axes{plan.schedule.row, plan.schedule.column}, sum(*matchAccumulation(plan.group.root())),
        element(accumulatorTypeOf(plan)) {
    bool reducesColumns = plan.nest.loops[axes[1]].isReduction;
    reduced = axes[reducesColumns];
    kept = axes[!reducesColumns];
    reducedAxis = reducesColumns && kept != kNoLoop;
  }

  void emit(const Point &origin) {
    LoopTile result(kernel, origin, kept), whole(kernel, origin, axes, layout);
    Steps steps(kernel, plan.nest.reductionLoops());
    auto step = [&](Value counter, ValueRange partial) {
      LoopTile loopTile(kernel, steps.at(origin, counter), axes, layout);
      Value term =
          loopTile.convert(loopTile.evaluate(sum.term, plan.group.members.front()), element);
      return Steps::Values{
          join(loopTile, partial.front(), loopTile.mask(term, reduced, neutral()))};
    };
    Value partial = steps.loop(whole.constant(neutral()), step).getResult(0);
    Value total = reduce(combinerOf(sum.join), partial, result);
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(sum.join))
      total = keepNans(partial, total, whole, result);

    if (kept == kNoLoop) {
      Value isFirst =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, b.value(kernel.thread()), b.value(0));
      b.setInsertionPointToStart(scf::IfOp::create(b, isFirst, false).thenBlock());
    }
    total = join(result, result.convert(result.start(plan.group, 0), element), total);
    result.finish(plan.group,
                  result.convert(total, getElementTypeOrSelf(plan.group.root().getDpsInits()[0])));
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
    return tile::ReduceOp::create(b, result.typeOf(element), combiner, partial, reducedAxis);
  }

  /// tile.reduce skips NaNs, but maximumf and minimumf hand them on.
  Value keepNans(Value partial, Value total, LoopTile &whole, LoopTile &result) {
    auto isNan = [&](Value x) { return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x); };
    Value onlyNans =
        arith::SelectOp::create(b, isNan(partial), partial, whole.constant(b.getZeroAttr(element)));
    Value anyNan = reduce(tile::Combiner::Add, onlyNans, result);
    return arith::SelectOp::create(b, isNan(anyNan), anyNan, total);
  }

  const Plan &plan;
  Kernel &kernel;
  KernelBuilder &b;
  Attribute layout;
  std::array<int, 2> axes;
  Accumulation sum;
  Type element;
  int reduced = kNoLoop, kept = kNoLoop, reducedAxis = 0;
};

} // namespace

void emitTiles(const Plan &plan, const Target &target, Kernel &kernel) {
  std::array axes{plan.schedule.row, plan.schedule.column};
  Attribute layout = threadLayout(kernel, axes, target);
  kernel.launch(axes, [&](const Point &origin) {
    if (plan.group.root().getNumReductionLoops() > 0)
      return Reduction(plan, kernel, layout).emit(origin);
    LoopTile loopTile(kernel, origin, axes, layout);
    Steps::Values start;
    for (int output : llvm::seq<int>(plan.group.root().getNumDpsInits()))
      start.push_back(plan.group.startOf(output) ? loopTile.start(plan.group, output) : nullptr);
    loopTile.finish(plan.group, loopTile.apply(plan.group.members.front(), start));
  });
}

} // namespace heddle::tensors
