#include "lowering/tile/windows/Steps.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// A tile that takes more ops than this is kept.
constexpr int kMostOps = 48;

bool isTile(Value value) { return isa<TensorType>(value.getType()); }

Value recompute(OpBuilder &builder, Value tile) {
  Operation *copy = tile.getDefiningOp()->clone();
  for (OpOperand &operand : copy->getOpOperands())
    if (isTile(operand.get()))
      operand.set(recompute(builder, operand.get()));
  return builder.insert(copy)->getResult(0);
}

} // namespace

void recomputeIndexTiles(Operation *kernel) {
  llvm::MapVector<Operation *, int> costs;
  kernel->walk([&](Operation *op) {
    bool isIntegral = op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op) &&
                      !op->getNumRegions() && op->getNumOperands() &&
                      getElementTypeOrSelf(op->getOperand(0)).isIntOrIndex();
    if (op->getNumResults() != 1 || !isTile(op->getResult(0)) ||
        !(isIntegral || isa<IotaOp, BroadcastOp, tensor::SplatOp, arith::ConstantOp>(op)))
      return;
    int cost = 1;
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile)) {
      auto *known = costs.find(operand.getDefiningOp());
      cost += known == costs.end() ? kMostOps : known->second;
    }
    if (cost <= kMostOps)
      costs[op] = cost;
  });
  for (Operation *op : llvm::reverse(llvm::make_first_range(costs))) {
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
      OpBuilder builder(use.getOwner());
      use.set(recompute(builder, op->getResult(0)));
    }
    op->erase();
  }
}

} // namespace heddle::tile
