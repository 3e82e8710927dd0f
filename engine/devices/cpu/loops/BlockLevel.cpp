#include "devices/cpu/loops/BlockLevel.h"

#include "dialects/Search.h"
#include "dialects/gpu/NewerOps.h"
#include "values/ControlFlow.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// A loop that carries more than this is better left to keep them in registers.
constexpr unsigned kMostCarriedInMemory = 4;

bool resistsVectorization(Operation *op) {
  return llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>) ||
         isa<scf::WhileOp, CallOpInterface, memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op);
}

bool isPrecomputed(Operation *op) { return op->hasAttr(kUniformAttr) && !isa<scf::IfOp>(op); }

bool wantsSharing(Operation *op, bool hasPrivateArrays) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op) && !isPrecomputed(op) &&
         (holds(op, isBlockBarrier) || op->hasAttr(kUniformAttr) ||
          (!hasPrivateArrays && isVectorizable(op) && holds(op, llvm::IsaPred<scf::ForOp>) &&
           op->getNumResults() <= kMostCarriedInMemory));
}

/// A value is computed once for the block only if its operands are too, and only outside the loops
/// over threads. So here nothing is evaluated, and what reads memory or stays in those loops
/// varies.
class Hoistable : public ValueAnalysis {
public:
  explicit Hoistable(func::FuncOp kernel) : ValueAnalysis({kernel}, Target()) {}

  /// The loops and branches that will be shared if their controls allow.
  DenseSet<Operation *> candidates;

private:
  std::optional<Facts> infer(Value value) override {
    Operation *op = value.getDefiningOp();
    if (op ? isPrecomputed(op) : value.getParentBlock()->getParentOp() == launch.kernel)
      return Facts{.agreement = tile::Scope::Cta};
    if (op && (op->getNumRegions() ? !candidates.contains(op) : !isMemoryEffectFree(op)))
      return Facts();
    std::optional<Facts> facts = ValueAnalysis::infer(value);
    return facts ? std::optional(Facts{.agreement = facts->agreement}) : std::nullopt;
  }
};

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

BlockLevel::BlockLevel(func::FuncOp kernel) {
  Hoistable values(kernel);
  bool hasPrivateArrays = holds(kernel, llvm::IsaPred<memref::AllocaOp>);
  kernel.walk([&](Operation *op) {
    if (wantsSharing(op, hasPrivateArrays))
      values.candidates.insert(op);
  });
  auto agrees = [&](Value value) { return values.of(value).agreement == tile::Scope::Cta; };
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    uniform.insert_range(llvm::make_filter_range(op->getResults(), agrees));
    if (!values.candidates.contains(op) || !llvm::all_of(controlsOf(op), agrees)) {
      uniformBarriers &= isBlockBarrier(op) || !holds(op, isBlockBarrier);
      return WalkResult::skip();
    }
    shared.insert(op);
    for (Region &region : op->getRegions())
      uniform.insert_range(llvm::make_filter_range(region.getArguments(), agrees));
    return WalkResult::advance();
  });
  uniform.insert_range(kernel.getArguments());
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

} // namespace heddle::cpu
