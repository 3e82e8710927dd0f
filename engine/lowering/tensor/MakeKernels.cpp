// The top level: linalg ops and attention in host functions become launches of tile kernels.
//
//     Placement   which ops become kernels        Group      which of them share one
//     Nest, Body  their loops and arithmetic      schedule/  how the loops are split
//     kernels/    the IR that results             PlainLoops the ops that stay behind
//     Overlaps    if operands share memory        graph/     the passes before this one
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/iree/ops/IreeOps.h"
#include "dialects/tile/Tile.h"
#include "lowering/Passes.h"
#include "lowering/iree/LowerIreeOps.h"
#include "lowering/tensor/Alignment.h"
#include "lowering/tensor/DeviceBuffers.h"
#include "lowering/tensor/Overlaps.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tensor/Sizes.h"
#include "lowering/tensor/kernels/Kernel.h"
#include "lowering/tensor/schedule/Configs.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

void replaceGroup(const Plan &plan, const Target &target) {
  const Group &group = plan.group;
  Kernel kernel(plan.nest, plan.schedule, target, group.members.back().op, group.root());
  SmallVector<Value> results;
  for (const Member &member : group.members)
    for (OpResult result : member.op->getResults())
      if (group.escapes(member, result.getResultNumber()))
        kernel.allocateResult(results.emplace_back(result), result);

  for (linalg::CopyOp copy : alignFactors(plan, kernel)) {
    AffineMap loops = AffineMap::getMultiDimIdentityMap(copy.getNumLoops(), copy.getContext());
    Plan copying = planFor(Group{{{copy, loops}}});
    mergeForDefault(copying, target);
    copying.schedule = chooseSchedule(copying, target);
    replaceGroup(copying, target);
  }
  for (const Member &member : group.members)
    widenAccumulations(member.op);
  if (const Intrinsic *instruction = plan.schedule.intrinsic;
      instruction && instruction->isScaledMfma())
    emitScaledMatmul(plan, kernel);
  else if (plan.schedule.strategy == Strategy::Product)
    emitMatmul(plan, target, kernel);
  else if (plan.schedule.strategy == Strategy::Tiles)
    emitTiles(plan, target, kernel);
  else
    emitThreads(plan, kernel);

  for (Value result : results)
    kernel.replaceResult(result);
  for (const Member &member : llvm::reverse(group.members))
    member.op->erase();
  for (linalg::FillOp fill : group.fills)
    if (fill->use_empty())
      fill.erase();
}

/// An op that stays on the host has its sizes checked as a kernel's are. An empty one is dropped,
/// as its operands may be in device memory.
LogicalResult guardHostOp(linalg::LinalgOp op) {
  // MLIR does not hold an extent of 0 against the other operands'.
  if (!op.hasDynamicShape() && !llvm::is_contained(op.getStaticLoopRanges(), 0))
    return emitError(op.getLoc(), Code::Unsupported)
           << "an operand is empty, though the loops are not";
  KernelBuilder host(op.getLoc(), op);
  measureLoops(host, Group{{{op, host.getMultiDimIdentityMap(op.getNumLoops())}}}.nest());
  if (isEmpty(op))
    IRRewriter(op).replaceOp(op, op.getDpsInits().take_front(op->getNumResults()));
  return success();
}

/// Null unless the op is one of IREE's that always becomes a kernel.
decltype(&replaceAttention) replacerOf(Operation *op) {
  if (isa<iree::AttentionOp, iree::OnlineAttentionOp>(op))
    return replaceAttention;
  if (isa<iree::ScatterOp, iree::GatherOp, iree::MapScatterOp, iree::MapStoreOp>(op))
    return replaceIndexedCopy;
  if (isa<iree::ScanOp, iree::SortOp>(op))
    return isa<iree::ScanOp>(op) ? replaceScan : replaceSort;
  return iree::isDataTiledMatmul(op) ? replaceDataTiled : nullptr;
}

size_t outputCountOf(Operation *op) {
  if (auto sort = dyn_cast<iree::SortOp>(op))
    return sort.getOutputs().size();
  return isa<iree::OnlineAttentionOp>(op) ? 3 : isa<iree::ScanOp>(op) ? 2 : 1;
}

/// Kernels are written with many constants and views that nothing ends up using.
void eraseDeadOps(Operation *function) {
  function->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if ((op->getNumRegions() == 0 || isa<linalg::FillOp>(op)) && isOpTriviallyDead(op))
      op->erase();
  });
}

LogicalResult makeKernels(ModuleOp program, const Target &target) {
  FailureOr<SmallVector<Group>> groups = placeOps(program);
  if (failed(groups))
    return failure();
  SetVector<Operation *> changed;
  for (Group &placed : *groups)
    for (Group &group : guardGroup(std::move(placed))) {
      FailureOr<Plan> plan = schedulePlan(std::move(group), target);
      if (failed(plan))
        return failure();
      changed.insert(plan->group.root()->getParentOfType<func::FuncOp>());
      replaceGroup(*plan, target);
    }
  WalkResult guarded = program.walk([&](linalg::LinalgOp op) -> WalkResult {
    if (!isInHostCode(op, program) || obstacleToKernel(op) ||
        !(op.hasDynamicShape() || isEmpty(op)))
      return success();
    changed.insert(op->getParentOfType<func::FuncOp>());
    return guardHostOp(op);
  });
  if (guarded.wasInterrupted())
    return failure();
  // Listed first, since a kernel may also take the place of the op that stores its result.
  SmallVector<Operation *> others;
  program.walk([&](Operation *op) {
    if (replacerOf(op) && isInHostCode(op, program))
      others.push_back(op);
  });
  for (Operation *op : others) {
    changed.insert(op->getParentOfType<func::FuncOp>());
    guardKernelOp(op, outputCountOf(op));
    if (failed(replacerOf(op)(op, target)))
      return failure();
  }
  llvm::StringSet<> named = symbolsNamedIn(program);
  for (Operation *changedOp : changed) {
    auto function = cast<func::FuncOp>(changedOp);
    eraseDeadOps(function);
    keepOnDevice(function, named.contains(function.getName()));
    eraseDeadOps(function);
  }
  return success();
}

LogicalResult chooseConfigs(ModuleOp program, const Target &target) {
  for (StringRef dialect : {"iree_codegen", "iree_gpu"})
    program.getContext()->getOrLoadDialect(dialect);
  FailureOr<SmallVector<Group>> groups = placeOps(program);
  if (failed(groups))
    return failure();
  for (const Group &group : *groups) {
    if (iree::configOf(group.root()) || iree::translationOf(group.root()))
      continue;
    Plan plan = *schedulePlan(group, target);
    std::string text = printConfig(plan, plan.schedule, target).compilationInfo();
    Attribute info = parseAttribute(text, program.getContext());
    if (!info)
      return failure();
    group.root()->setDiscardableAttr("compilation_info", info);
  }
  return success();
}

} // namespace

const NamedPass
    kMakeKernels("tensor-make-kernels",
                 "Turn linalg ops, attention and their kin into launches of tile kernels",
                 makeKernels);

const NamedPass kChooseConfigs(
    "tensor-choose-configs",
    "Write the schedule that Heddle would choose on each linalg op that has no config",
    chooseConfigs);

} // namespace heddle::tensors
