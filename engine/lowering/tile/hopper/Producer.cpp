#include "lowering/tile/hopper/Producer.h"

#include "dialects/tile/Hopper.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/hopper/MappedView.h"
#include "lowering/tile/hopper/Replay.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class Producer : public Replay {
public:
  Producer(KernelBuilder &builder, const SpecializationPlan &plan, const PersistentGrid &grid,
           Supply &supply)
      : Replay(builder, plan.producer), plan(plan), grid(grid), supply(supply) {}

private:
  void after(Operation *op) override {
    for (const CopyGroup &group : plan.groups)
      if (group.copies.back() == op)
        fetch(group);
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

  const SpecializationPlan &plan;
  const PersistentGrid &grid;
  Supply &supply;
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
  Producer(b, plan, grid, supply).replay(grid.loop);
  // A block must outlive the last arrivals on its barriers, by its partner and by tcgen05.
  for (const CopyGroup &group : plan.groups)
    for (int64_t slot = 0; (plan.isMulticast(group) || !plan.issuers.empty()) && slot < group.slots;
         ++slot)
      ReserveOp::create(b, supply.pipes[&group], /*bytes=*/0);
}

} // namespace heddle::tile
