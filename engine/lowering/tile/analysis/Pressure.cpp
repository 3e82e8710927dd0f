#include "lowering/tile/analysis/Pressure.h"

#include "lowering/tile/dispatch/DispatchContext.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::tile {
namespace {

int64_t weightOf(Value value) {
  bool isCheap = isa_and_nonnull<arith::ConstantOp, tensor::SplatOp, IotaOp, BroadcastOp>(
      value.getDefiningOp());
  return isCheap || getElementTypeOrSelf(value).isInteger(1) ? 0 : registersOf(value.getType());
}

/// Backwards, from what is live after the block.
int64_t peakIn(Block &block, DenseSet<Value> live) {
  int64_t peak = 0;
  for (Operation &op : llvm::reverse(block)) {
    if (isa<TileOp>(op))
      peak = std::max(
          peak, std::transform_reduce(live.begin(), live.end(), int64_t(0), std::plus(), weightOf));
    for (Value result : op.getResults())
      live.erase(result);
    auto use = [&](Operation *user) {
      for (Value operand : user->getOperands())
        if (weightOf(operand) && !op.isAncestor(operand.getParentBlock()->getParentOp()))
          live.insert(operand);
    };
    for (Region &region : op.getRegions())
      region.walk(use);
    for (Region &region : op.getRegions())
      for (Block &body : region)
        peak = std::max(peak, peakIn(body, live));
    use(&op);
  }
  return peak;
}

} // namespace

int64_t peakRegisters(gpu::GPUFuncOp kernel) { return peakIn(kernel.front(), {}); }

} // namespace heddle::tile
