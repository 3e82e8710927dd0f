#include "lowering/tile/passes/Remarks.h"

#include "dialects/Diagnostics.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/dispatch/Spill.h"

using namespace mlir;

namespace heddle::tile {

void remarkOnSlowMma(TileOp op, const Variant &chosen, ArrayRef<Verdict> verdicts,
                     const DispatchContext &context) {
  const Target &target = context.target();
  auto loop = op->getParentOfType<scf::ForOp>();
  // What was asked for by name is no surprise.
  if (!loop || stagesOf(loop) == 1 || op.getScope() != Scope::Cta || !hasUntypedMemory(target) ||
      op->hasAttr(TileDialect::kVariant) || cast<MmaOp>(*op).getIntrinsic())
    return;
  StringRef fastest = chosen.name == "fma"      ? "warp_mma"
                      : target.features.tcgen05 ? "tcgen05"
                      : target.features.wgmma   ? "wgmma"
                                                : "warp_mma";
  if (const Target *specific = target.isNvidia() ? lookUpTarget(target.name + "a") : nullptr;
      specific && specific->features.tcgen05 && chosen.name != "fma")
    emitRemark(op.getLoc(), Code::SlowPath)
        << "this MMA uses mma.sync, since tcgen05 needs the target " << specific->name;
  for (const Verdict &verdict : verdicts)
    if (verdict.variant->name == fastest && verdict.variant != &chosen)
      emitRemark(op.getLoc(), Code::SlowPath)
          << "this MMA uses " << chosen.name << ", since " << fastest << " " << verdict.objection;
}

void remarkOnScales(MmaOp op, const Target &target) {
  emitRemark(op.getLoc(), Code::SlowPath)
      << target.name << " has no instruction for these scales, types and sizes, so the operands "
      << "are widened to bf16 and scaled first";
}

void remarkOnSpill(Value tile, const Layout &layout) {
  if (int64_t count = layout.size(Axis::Register); isSpilled(count))
    emitRemark(tile.getLoc(), Code::SlowPath)
        << "each thread has " << count << " elements of this tile, so they lie in its private "
        << "memory and not in registers; use a smaller tile or more threads";
}

} // namespace heddle::tile
