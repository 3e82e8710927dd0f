#include "lowering/tile/hopper/Producer.h"

#include "dialects/tile/Hopper.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/hopper/MappedView.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Producer {
  /// Copies the producer's share of an op.
  void replay(Operation *op) {
    auto replayAll = [&](Block *from, Block *to) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(to);
      for (Operation &inner : *from)
        if (plan.producerOps.contains(&inner))
          replay(&inner);
    };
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
        scf::ConditionOp::create(at, site, mapped(end.getCondition()),
                                 passed(end.getArgs(), after));
      };
      auto step = [&](OpBuilder &at, Location site, ValueRange values) {
        mapping.map(needed(after), values);
        replayAll(open.getAfterBody(), at.getBlock());
        scf::YieldOp::create(at, site, passed(open.getYieldOp().getResults(), before));
      };
      scf::WhileOp::create(b, op->getLoc(), TypeRange(ValueRange(needed(after))),
                           passed(open.getInits(), before), test, step);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      auto twin = scf::IfOp::create(b, op->getLoc(), mapped(branch.getCondition()),
                                    bool(branch.elseBlock()));
      replayAll(branch.thenBlock(), twin.thenBlock());
      if (branch.elseBlock())
        replayAll(branch.elseBlock(), twin.elseBlock());
    } else if (!isa<CopyOp>(op)) {
      b.clone(*op, mapping);
    }
    for (const CopyGroup &group : plan.groups)
      if (group.copies.back() == op)
        fetch(group);
  }

  /// Of the values that a loop carries, those that the producer needs.
  SmallVector<Value> needed(ValueRange carried) const {
    return llvm::filter_to_vector(carried, [&](Value each) { return plan.carried.contains(each); });
  }

  /// The producer's own of the values that go to those.
  SmallVector<Value> passed(ValueRange values, ValueRange carried) const {
    SmallVector<Value> own;
    for (auto [value, receiver] : llvm::zip(values, carried))
      if (plan.carried.contains(receiver))
        own.push_back(mapping.lookupOrDefault(value));
    return own;
  }

  void fetch(const CopyGroup &group) {
    int64_t bytes = 0;
    for (CopyOp copy : group.copies)
      bytes += bytesOf(copy.getTarget().getDefiningOp<AllocOp>());
    Value slot = ReserveOp::create(b, group.copies.front()->getLoc(), supply.pipes[&group], bytes);
    for (CopyOp copy : group.copies) {
      SmallVector<Value> origin =
          MappedView::of(copy.getSource())->originOf(b, copy.getSourceIndices(), mapping);
      Value isShared = plan.multicast.contains(copy) ? mapping.lookup(grid.isPaired)
                                                     : arith::ConstantIntOp::create(b, 0, 1);
      Box box = plan.boxOf(copy);
      TmaLoadOp::create(b, copy.getLoc(), supply.mapOf(copy.getSource(), box), origin,
                        supply.slotOf(b, copy, slot), supply.pipes[&group], slot, isShared,
                        hasOneReader(copy), box.shape);
    }
  }

  /// Such a tile streams through the L2 cache, and should not push out what others will read.
  Value hasOneReader(CopyOp copy) {
    if (plan.overlapping.contains(copy))
      return arith::ConstantIntOp::create(b, 0, 1);
    Value readers = b.value(1);
    for (int axis : plan.alikeAlong.at(copy))
      readers = b.createOrFold<arith::MulIOp>(readers, grid.sizes[axis]);
    Value sharers = plan.multicast.contains(copy)
                        ? gpu::ClusterDimBlocksOp::create(b, gpu::Dimension::x)
                        : b.value(1);
    return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ule, readers, sharers);
  }

  KernelBuilder &b;
  const SpecializationPlan &plan;
  const PersistentGrid &grid;
  Supply &supply;
  IRMapping mapping;
};

} // namespace

Value Supply::mapOf(Value memory, const Box &box) {
  MappedView view = *MappedView::of(memory);
  std::vector<int64_t> spec{view.argument.getArgNumber(), box.swizzleBytes}, axes;
  llvm::append_range(spec, box.shape);
  for (const MapAxis &axis : view.axes)
    axes.insert(axes.end(), {axis.source, axis.argument, axis.number});
  Builder b(kernel);
  NamedAttribute form = view.shape ? NamedAttribute(kMapShapeAttr, AffineMapAttr::get(view.shape))
                                   : NamedAttribute(kMapAxesAttr, b.getDenseI64ArrayAttr(axes));
  Value &map = maps[{b.getDenseI64ArrayAttr(spec), form.getValue()}];
  if (!map) {
    Type bytes = LLVM::LLVMArrayType::get(b.getI8Type(), 128);
    map = appendArgument(kernel, b.getType<LLVM::LLVMPointerType>(),
                         b.getDictionaryAttr({{kTensorMapAttr, b.getDenseI64ArrayAttr(spec)},
                                              form,
                                              {"llvm.byval", TypeAttr::get(bytes)},
                                              {"llvm.align", b.getI64IntegerAttr(64)}}));
  }
  return map;
}

Value Supply::slotOf(KernelBuilder &b, CopyOp copy, Value slot) const {
  return SlotOp::create(b, copy.getLoc(), copy.getTarget().getType(), rings.at(copy), slot);
}

void buildFetches(KernelBuilder &b, const SpecializationPlan &plan, const PersistentGrid &grid,
                  Supply &supply) {
  Producer{b, plan, grid, supply}.replay(grid.loop);
  // A block must outlive its partner's last arrivals on its barriers.
  for (const CopyGroup &group : plan.groups)
    for (int64_t slot = 0; plan.isMulticast(group) && slot < group.slots; ++slot)
      ReserveOp::create(b, supply.pipes[&group], /*bytes=*/0);
}

} // namespace heddle::tile
