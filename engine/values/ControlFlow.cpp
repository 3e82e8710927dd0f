#include "values/ControlFlow.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

bool isCountedLoop(Operation *op) { return isa<scf::ForOp, affine::AffineForOp>(op); }

bool isSequentialControlFlow(Operation *op) {
  return isCountedLoop(op) || isa<scf::IfOp, scf::WhileOp, scf::IndexSwitchOp, scf::ExecuteRegionOp,
                                  affine::AffineIfOp, memref::AllocaScopeOp>(op);
}

SmallVector<Value> controlsOf(Operation *op) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getConditionOp().getCondition()};
  if (auto scope = dyn_cast<scf::ExecuteRegionOp>(op))
    return controlsOf(scope.getRegion());
  // A loop's initial values are its last operands.
  return op->getOperands().drop_back(isCountedLoop(op) ? op->getNumResults() : 0);
}

SmallVector<Value> controlsOf(Region &region) {
  SmallVector<Value> controls;
  for (Block &block : region)
    if (block.getNumSuccessors() > 1)
      llvm::append_range(controls, block.back().getOperands());
  return controls;
}

SmallVector<Value> sourcesOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  SmallVector<Value> sources;
  if (argument && !argument.getOwner()->isEntryBlock()) {
    for (BlockOperand &edge : argument.getOwner()->getUses()) {
      auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
      sources.push_back(
          branch ? branch.getSuccessorOperands(edge.getOperandNumber())[argument.getArgNumber()]
                 : Value());
    }
    return llvm::is_contained(sources, Value()) ? SmallVector<Value>() : sources;
  }
  Operation *op = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  if (!isSequentialControlFlow(op))
    return {};
  RegionBranchInverseSuccessorMapping mapping;
  cast<RegionBranchOpInterface>(op).getSuccessorInputOperandMapping(mapping);
  return llvm::map_to_vector(mapping.lookup(value),
                             [](OpOperand *source) { return source->get(); });
}

} // namespace heddle
