#include "lowering/tile/hopper/Replay.h"

using namespace mlir;

namespace heddle::tile {

void Replay::replayAll(Block *from, Block *to) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(to);
  for (Operation &op : *from) {
    before(&op);
    if (role.ops.contains(&op))
      replay(&op);
    after(&op);
  }
}

void Replay::replay(Operation *op) {
  auto mapped = [&](Value value) { return mapping.lookupOrDefault(value); };
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    auto twin = scf::ForOp::create(b, op->getLoc(), mapped(loop.getLowerBound()),
                                   mapped(loop.getUpperBound()), mapped(loop.getStep()),
                                   passed(loop.getInitArgs(), loop.getRegionIterArgs()));
    twin.setUnsignedCmp(loop.getUnsignedCmp());
    mapping.map(loop.getInductionVar(), twin.getInductionVar());
    mapping.map(needed(loop.getRegionIterArgs()), twin.getRegionIterArgs());
    replayAll(loop.getBody(), twin.getBody());
    if (auto end = OpBuilder::atBlockEnd(twin.getBody()); twin.getNumResults())
      scf::YieldOp::create(end, op->getLoc(),
                           passed(loop.getYieldedValues(), loop.getRegionIterArgs()));
  } else if (auto open = dyn_cast<scf::WhileOp>(op)) {
    ValueRange before = open.getBeforeArguments(), after = open.getAfterArguments();
    auto test = [&](OpBuilder &at, Location site, ValueRange values) {
      mapping.map(needed(before), values);
      replayAll(open.getBeforeBody(), at.getBlock());
      scf::ConditionOp end = open.getConditionOp();
      scf::ConditionOp::create(at, site, mapped(end.getCondition()), passed(end.getArgs(), after));
    };
    auto step = [&](OpBuilder &at, Location site, ValueRange values) {
      mapping.map(needed(after), values);
      replayAll(open.getAfterBody(), at.getBlock());
      scf::YieldOp::create(at, site, passed(open.getYieldOp().getResults(), before));
    };
    scf::WhileOp::create(b, op->getLoc(), TypeRange(ValueRange(needed(after))),
                         passed(open.getInits(), before), test, step);
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    auto twin =
        scf::IfOp::create(b, op->getLoc(), mapped(branch.getCondition()), bool(branch.elseBlock()));
    replayAll(branch.thenBlock(), twin.thenBlock());
    if (branch.elseBlock())
      replayAll(branch.elseBlock(), twin.elseBlock());
  } else {
    b.clone(*op, mapping);
  }
}

SmallVector<Value> Replay::needed(ValueRange carried) const {
  return llvm::filter_to_vector(carried, [&](Value each) { return role.carried.contains(each); });
}

SmallVector<Value> Replay::passed(ValueRange values, ValueRange carried) const {
  SmallVector<Value> own;
  for (auto [value, receiver] : llvm::zip(values, carried))
    if (role.carried.contains(receiver))
      own.push_back(mapping.lookupOrDefault(value));
  return own;
}

} // namespace heddle::tile
