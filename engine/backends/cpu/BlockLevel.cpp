#include "backends/cpu/BlockLevel.h"

#include "dialects/Search.h"
#include "dialects/gpu/NewerOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// A loop that carries more than this is better left to keep them in registers.
constexpr unsigned mostCarriedInMemory = 4;

bool resistsVectorization(Operation *op) {
  return llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>) ||
         isa<scf::WhileOp, CallOpInterface, memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op);
}

/// What decides which way an scf.for, scf.if or scf.while goes.
SmallVector<Value> controlsOf(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getConditionOp().getCondition()};
  return {cast<scf::IfOp>(op).getCondition()};
}

} // namespace

bool isVectorizable(Operation *op) { return !holds(op, resistsVectorization); }

bool isBlockBarrier(Operation *op) {
  auto scoped = dyn_cast<ScopedBarrierOp>(op);
  return isa<gpu::BarrierOp>(op) ||
         (scoped && scoped.getScope() == BarrierScope::Workgroup && !scoped.getNamedBarrier());
}

SmallVector<CarriedValue> carriedValues(Operation *op) {
  SmallVector<CarriedValue> carried;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (BlockArgument argument : loop.getRegionIterArgs())
      carried.push_back({{loop.getTiedLoopInit(argument), loop.getTiedLoopYieldedValue(argument)},
                         {argument, loop.getTiedLoopResult(argument)}});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    for (auto [position, argument] : llvm::enumerate(loop.getBeforeArguments()))
      carried.push_back(
          {{&loop->getOpOperand(position), &loop.getYieldOp()->getOpOperand(position)},
           {argument}});
    for (auto [position, argument] : llvm::enumerate(loop.getAfterArguments()))
      carried.push_back({{&loop.getConditionOp().getArgsMutable()[position]},
                         {argument, loop.getResult(position)}});
  } else {
    auto branch = cast<scf::IfOp>(op);
    for (auto [position, result] : llvm::enumerate(branch.getResults()))
      carried.push_back({{&branch.thenYield()->getOpOperand(position),
                          &branch.elseYield()->getOpOperand(position)},
                         {result}});
  }
  return carried;
}

BlockLevel::BlockLevel(func::FuncOp kernel)
    : hasPrivateArrays(holds(kernel, llvm::IsaPred<memref::AllocaOp>)) {
  // Values start out uniform, and a loop may carry a varying one back to its start.
  for (size_t known = ~size_t{0}; std::exchange(known, varying.size()) != varying.size();) {
    shared.clear();
    analyze(kernel.front());
  }
  auto keepUniform = [&](ValueRange values) {
    for (Value value : values)
      if (!varying.contains(value))
        uniform.insert(value);
  };
  kernel.walk([&](Block *block) {
    if (block->getParentOp() != kernel && !isShared(block->getParentOp()))
      return;
    keepUniform(block->getArguments());
    for (Operation &op : *block)
      keepUniform(op.getResults());
  });
  kernel.walk([&](Operation *op) {
    if (isBlockBarrier(op))
      for (Operation *outer = op->getParentOp(); outer != kernel; outer = outer->getParentOp())
        uniformBarriers &= isShared(outer);
  });
}

std::optional<Selection> BlockLevel::selectionOf(Operation *op) const {
  auto branch = dyn_cast<scf::IfOp>(op);
  auto comparison = branch && !branch.elseBlock()
                        ? branch.getCondition().getDefiningOp<arith::CmpIOp>()
                        : arith::CmpIOp();
  if (!comparison || !isUniform(comparison.getRhs()))
    return std::nullopt;
  Value left = comparison.getLhs();
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(left.getDefiningOp()) &&
      (left.getType().isInteger(32) || left.getType().isInteger(64)))
    left = left.getDefiningOp()->getOperand(0);
  auto id = left.getDefiningOp<gpu::ThreadIdOp>();
  using enum arith::CmpIPredicate;
  if (!id || id.getDimension() != gpu::Dimension::x ||
      !llvm::is_contained({eq, ult, slt}, comparison.getPredicate()))
    return std::nullopt;
  return Selection{comparison.getPredicate(), comparison.getRhs()};
}

bool BlockLevel::wantsSharing(Operation *op) const {
  return holds(op, isBlockBarrier) || op->hasAttr(uniformAttr) ||
         (!hasPrivateArrays && isVectorizable(op) && holds(op, llvm::IsaPred<scf::ForOp>) &&
          op->getNumResults() <= mostCarriedInMemory);
}

void BlockLevel::analyzeControlFlow(Operation *op) {
  for (Region &region : op->getRegions())
    if (!region.empty())
      analyze(region.front());
  auto isVarying = [&](Value value) { return varying.contains(value); };
  if (llvm::any_of(controlsOf(op), isVarying)) {
    varying.insert_range(op->getResults());
    op->walk([&](Operation *inner) { shared.erase(inner); });
    return;
  }
  shared.insert(op);
  for (const CarriedValue &carried : carriedValues(op))
    if (llvm::any_of(carried.sources, [&](OpOperand *source) { return isVarying(source->get()); }))
      varying.insert_range(carried.targets);
}

void BlockLevel::analyze(Block &block) {
  for (Operation &op : block) {
    if (op.hasAttr(uniformAttr) && !isa<scf::IfOp>(op))
      continue;
    if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op) && wantsSharing(&op))
      analyzeControlFlow(&op);
    else if (isa<gpu::ThreadIdOp>(op) || op.getNumRegions() || !isMemoryEffectFree(&op) ||
             llvm::any_of(op.getOperands(),
                          [&](Value operand) { return varying.contains(operand); }))
      varying.insert_range(op.getResults());
  }
}

} // namespace heddle::cpu
