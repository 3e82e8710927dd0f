#include "lowering/tensor/Passes.h"

#include "dialects/iree/ops/IreeOps.h"
#include "dialects/tile/Tile.h"
#include "lowering/gpu/NamedPass.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tensor/kernels/Kernel.h"
#include "lowering/tensor/schedule/Configs.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace heddle {
namespace tensors {
namespace {

void replaceGroup(const Plan &plan, const Target &target) {
  const Group &group = plan.group;
  Kernel kernel(plan.nest, plan.schedule, group.members.back().op, group.root().getLoc());
  SmallVector<Value> results;
  for (const Member &member : group.members)
    for (OpResult result : member.op->getResults())
      if (group.escapes(member, result.getResultNumber()))
        kernel.allocateResult(results.emplace_back(result), result);

  if (plan.schedule.strategy == Strategy::Product)
    emitProduct(plan, target, kernel);
  else if (plan.schedule.strategy == Strategy::Tiles)
    emitTiles(plan, kernel);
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

/// Kernels are written with many constants and views that nothing ends up using.
void eraseDeadOps(Operation *function) {
  function->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
      op->erase();
  });
}

struct MakeKernels : TargetedPass<MakeKernels> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MakeKernels)
  static constexpr StringLiteral argument = "tensor-make-kernels";
  static constexpr StringLiteral summary =
      "Turn linalg ops and attention into launches of tile kernels";

  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<arith::ArithDialect, bufferization::BufferizationDialect, cf::ControlFlowDialect,
                gpu::GPUDialect, math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                tensor::TensorDialect, tile::TileDialect>();
  }

  static LogicalResult runFor(ModuleOp program, const Target &target) {
    FailureOr<SmallVector<Group>> groups = placeOps(program);
    if (failed(groups))
      return failure();
    SetVector<Operation *> changed;
    for (Group &group : *groups) {
      FailureOr<Plan> plan = schedulePlan(std::move(group), target);
      if (failed(plan))
        return failure();
      changed.insert(plan->group.root()->getParentOfType<func::FuncOp>());
      replaceGroup(*plan, target);
    }
    auto replaced = program.walk([&](Operation *op) -> WalkResult {
      if (!isa<iree::AttentionOp, iree::OnlineAttentionOp>(op) || !isInHostCode(op, program))
        return success();
      changed.insert(op->getParentOfType<func::FuncOp>());
      return replaceAttention(op, target);
    });
    llvm::for_each(changed, eraseDeadOps);
    return failure(replaced.wasInterrupted());
  }
};

struct ChooseConfigs : TargetedPass<ChooseConfigs> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ChooseConfigs)
  static constexpr StringLiteral argument = "tensor-choose-configs";
  static constexpr StringLiteral summary =
      "Write the schedule that Heddle would choose on each linalg op that has no config";

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.addExtension(+[](MLIRContext *context) {
      context->getOrLoadDialect("iree_codegen");
      context->getOrLoadDialect("iree_gpu");
    });
  }

  static LogicalResult runFor(ModuleOp program, const Target &target) {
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
};

} // namespace
} // namespace tensors

void buildTensorLowering(OpPassManager &passes, const Target &target) {
  passes.addPass(tensors::createSubstituteUkernels());
  passes.addPass(tensors::createApplyCodegenSpecs());
  passes.addPass(tensors::MakeKernels::create(&target));
}

void registerTensorPasses() {
  registerPass(tensors::createSubstituteUkernels);
  registerPass(tensors::createApplyCodegenSpecs);
  for (auto create : {tensors::MakeKernels::create, tensors::ChooseConfigs::create})
    registerPass([create] { return create(nullptr); });
}

} // namespace heddle
