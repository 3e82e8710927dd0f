// The alloc-only phase of dispatch. Addresses have to be known before barriers can be placed, and
// both before any code is made.
#include "lowering/tile/passes/TilePass.h"

#include "lowering/tile/dispatch/Variant.h"
#include "lowering/tile/passes/ShortenLifetimes.h"

using namespace mlir;

namespace heddle::tile {
namespace {

LogicalResult reserve(KernelState &state) {
  bool allFit = true;
  state.kernel.walk([&](TileOp op) {
    op->removeAttr(TileDialect::kScratch);
    DispatchContext context(state, op);
    const Variant *variant = chooseVariant(op, context, judgeVariants(op, context));
    allFit &= variant != nullptr;
    if (int64_t bytes = variant ? variant->scratchBytes(op, context) : 0)
      op->setAttr(TileDialect::kScratch,
                  context.builder.getI64IntegerAttr(bytes * context.runningTeams()));
  });
  return success(allFit);
}

LogicalResult run(KernelState &state) {
  if (failed(requireLayouts(state.kernel)) || failed(reserve(state)))
    return failure();
  if (!hasUntypedMemory(state.target) || !shortenLifetimes(state))
    return success();
  KernelState changed(state.kernel, state.target);
  return reserve(changed);
}

} // namespace

const NamedPass kReserveScratch("tile-reserve-scratch",
                                "Record the workgroup memory that each tile op's variant needs",
                                onEachKernel<run>);

} // namespace heddle::tile
