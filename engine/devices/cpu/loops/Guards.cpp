#include "devices/cpu/loops/Guards.h"

#include "devices/cpu/loops/BlockLevel.h"
#include "values/Slice.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// One of the conditions that a guard ANDs, with the ops that compute it from ids and uniform
/// values.
struct Term {
  Value condition;
  Slice ops;
};

bool split(Value condition, const BlockLevel &level, SmallVector<Term> &terms) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>(); both && !level.isUniform(condition))
    return split(both.getLhs(), level, terms) && split(both.getRhs(), level, terms);
  return gatherSlice(
      condition, terms.emplace_back(Term{condition}).ops,
      [&](Value value) { return level.isUniform(value); }, isMemoryEffectFree);
}

/// ANDs the term into `all`, with a loop for each axis that it depends on.
Value holdsForAll(const Term &term, Value all, std::array<int32_t, 3> block,
                  ImplicitLocOpBuilder &builder) {
  std::map<gpu::Dimension, size_t, std::greater<>> loopOf;
  for (Operation *op : term.ops)
    if (auto id = dyn_cast<gpu::ThreadIdOp>(op))
      loopOf[id.getDimension()];
  SmallVector<Value> starts, ends, steps;
  for (auto &[axis, position] : loopOf) {
    position = ends.size();
    starts.push_back(arith::ConstantIndexOp::create(builder, 0));
    ends.push_back(arith::ConstantIndexOp::create(builder, block[unsigned(axis)]));
    steps.push_back(arith::ConstantIndexOp::create(builder, 1));
  }
  scf::LoopNest nest = scf::buildLoopNest(
      builder, builder.getLoc(), starts, ends, steps, all,
      [&](OpBuilder &body, Location place, ValueRange counters, ValueRange before) {
        IRMapping copies;
        for (Operation *op : term.ops)
          if (auto id = dyn_cast<gpu::ThreadIdOp>(op))
            copies.map(id.getResult(), counters[loopOf[id.getDimension()]]);
          else
            body.clone(*op, copies);
        return scf::ValueVector{
            arith::AndIOp::create(body, place, before[0], copies.lookupOrDefault(term.condition))};
      });
  if (!nest.loops.empty())
    nest.loops.front()->setAttr(kUniformAttr, builder.getUnitAttr());
  return nest.results.front();
}

void bypass(scf::IfOp guard, ArrayRef<Term> terms, std::array<int32_t, 3> block) {
  ImplicitLocOpBuilder builder(guard.getLoc(), guard);
  Value all = arith::ConstantIntOp::create(builder, 1, 1);
  for (const Term &term : terms)
    all = holdsForAll(term, all, block, builder);
  auto choice = scf::IfOp::create(builder, guard.getResultTypes(), all, /*addThenBlock=*/false,
                                  /*addElseBlock=*/false);
  choice->setAttr(kUniformAttr, builder.getUnitAttr());
  IRMapping copies;
  guard.getThenRegion().cloneInto(&choice.getThenRegion(), copies);
  guard.replaceAllUsesWith(choice);
  builder.createBlock(&choice.getElseRegion());
  guard->moveBefore(scf::YieldOp::create(builder, guard.getResults()));
}

} // namespace

void bypassGuards(func::FuncOp kernel, std::array<int32_t, 3> block) {
  BlockLevel level(kernel);
  if (!level.hasOnlyUniformBarriers())
    return;
  std::vector<std::pair<scf::IfOp, SmallVector<Term>>> guards;
  kernel.walk([&](scf::IfOp guard) {
    Operation *parent = guard->getParentOp();
    SmallVector<Term> terms;
    if ((parent == kernel || level.isShared(parent)) && !level.isUniform(guard.getCondition()) &&
        !level.selectionOf(guard) && !isMemoryEffectFree(guard) && isVectorizable(guard) &&
        split(guard.getCondition(), level, terms))
      guards.emplace_back(guard, std::move(terms));
  });
  for (const auto &[guard, terms] : guards)
    bypass(guard, terms, block);
}

} // namespace heddle::cpu
