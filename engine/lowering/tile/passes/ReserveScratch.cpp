// The alloc-only phase of dispatch. Addresses have to be known before barriers can be placed, and
// both before any code is made.
#include "lowering/tile/passes/TilePass.h"

#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct ReserveScratch : TilePass<ReserveScratch> {
  static constexpr StringLiteral argument = "tile-reserve-scratch";
  static constexpr StringLiteral summary =
      "Record the workgroup memory that each tile op's variant needs";

  static LogicalResult runOnKernel(KernelState &state) {
    if (failed(requireLayouts(state.kernel)))
      return failure();
    bool allFit = true;
    state.kernel.walk([&](TileOp op) {
      DispatchContext context(state, op);
      const Variant *variant = chooseVariant(op, context, judgeVariants(op, context));
      allFit &= variant != nullptr;
      if (int64_t bytes = variant ? variant->scratchBytes(op, context) : 0)
        op->setAttr(TileDialect::kScratch,
                    context.builder.getI64IntegerAttr(bytes * context.runningTeams()));
    });
    return success(allFit);
  }
};

} // namespace

std::unique_ptr<Pass> createReserveScratchPass(const Target &target) {
  return ReserveScratch::create(&target);
}

} // namespace heddle::tile
