#include "lowering/observe/Probes.h"

#include "dialects/Diagnostics.h"
#include "dialects/ElementTypes.h"
#include "dialects/observe/Observe.h"
#include "dialects/tile/Tile.h"
#include "lowering/Pipeline.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle::observe {
namespace {

/// A function that calls itself stays one step from there on.
constexpr int kDeepestCall = 8;

/// Each op remembers its call in its location, and each argument its name.
bool inlineCall(func::CallOp call) {
  auto callee = dyn_cast_or_null<func::FuncOp>(call.resolveCallable());
  if (!callee || !callee.getBody().hasOneBlock() || !isa<func::ReturnOp>(callee.front().back()))
    return false;
  auto within = [&](Location location) { return CallSiteLoc::get(location, call.getLoc()); };
  OpBuilder builder(call);
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getOperands());
  for (auto [argument, value] : llvm::zip(callee.getArguments(), call.getOperands()))
    NameOp::create(builder, within(argument.getLoc()), value, 0);
  for (Operation &op : callee.front().without_terminator())
    builder.clone(op, mapping)->walk([&](Operation *copy) {
      copy->setLoc(within(copy->getLoc()));
      for (Region &region : copy->getRegions())
        for (Block &block : region)
          for (BlockArgument argument : block.getArguments())
            argument.setLoc(within(argument.getLoc()));
    });
  for (auto [result, returned] :
       llvm::zip(call.getResults(), callee.front().back().getOperands())) {
    result.replaceAllUsesWith(mapping.lookup(returned));
    NameOp::create(builder, call.getLoc(), mapping.lookup(returned), result.getResultNumber());
  }
  call.erase();
  return true;
}

void inlineCalls(gpu::GPUFuncOp kernel) {
  bool inlinedAny = true;
  for (int depth = 0; depth < kDeepestCall && std::exchange(inlinedAny, false); ++depth)
    kernel.walk([&](func::CallOp call) { inlinedAny |= inlineCall(call); });
}

bool canProbe(Value value) {
  auto memory = dyn_cast<MemRefType>(value.getType());
  return toElementType(getElementTypeOrSelf(value)) && (!memory || memory.isStrided()) &&
         !isa<UnrankedMemRefType>(value.getType()) && !value.getDefiningOp<tile::SlotOp>();
}

class Prober {
public:
  Prober(Subject &subject, const IRMapping &copies) : subject(subject), copies(copies) {}

  void visit(Block &block) {
    SmallVector<Operation *> ops(llvm::make_pointer_range(block));
    auto builder = OpBuilder::atBlockBegin(&block);
    for (BlockArgument argument : block.getArguments())
      probe(builder, argument, nullptr);
    for (Operation *op : ops) {
      if (auto name = dyn_cast<NameOp>(op)) {
        subject.names.push_back({copies.lookup(name.getValue()), name.getLoc(),
                                 copies.lookup(&block), copies.lookup(op)});
        name.erase();
        continue;
      }
      builder.setInsertionPoint(op);
      // Waiting for the others at a terminator keeps a thread from running an iteration ahead.
      if (!op->hasTrait<OpTrait::ConstantLike>()) {
        StatementOp::create(builder, op->getLoc(), subject.statements.size());
        subject.statements.push_back(copies.lookup(op));
      }
      op->removeAttr(tile::TileDialect::kStages);
      if (isa<scf::ForOp, scf::IfOp, scf::WhileOp, scf::IndexSwitchOp, scf::ExecuteRegionOp>(op))
        for (Region &region : op->getRegions())
          for (Block &inner : region)
            visit(inner);
      builder.setInsertionPointAfter(op);
      for (Value result : op->getResults())
        probe(builder, result, op);
    }
  }

private:
  void probe(OpBuilder &builder, Value value, Operation *after) {
    if (!canProbe(value) && !value.getDefiningOp<tile::SlotOp>())
      return;
    Value copy = copies.lookup(value);
    subject.names.push_back(
        {copy, value.getLoc(), copy.getParentBlock(), copies.lookupOrNull(after)});
    if (!canProbe(value))
      return;
    int number = subject.numbers[copy] = subject.numbers.size();
    if (isa_and_nonnull<tile::AllocOp>(after))
      after->setAttr(kValueAttr, builder.getI32IntegerAttr(number));
    else
      ValueOp::create(builder, value.getLoc(), value, number, Attribute());
  }

  Subject &subject;
  const IRMapping &copies;
};

} // namespace

Subject insertProbes(ModuleOp program, const Target &target) {
  MLIRContext *context = program.getContext();
  context->loadDialect<ObserveDialect>();
  // Outlining turns a launch's ids into ops, and what it captures into arguments, without names.
  program.walk([](gpu::LaunchOp launch) {
    auto builder = OpBuilder::atBlockBegin(&launch.getBody().front());
    SetVector<Value> named;
    getUsedValuesDefinedAbove(launch.getBody(), launch.getBody(), named);
    named.insert_range(launch.getBody().getArguments());
    for (Value value : named)
      NameOp::create(builder, value.getLoc(), value,
                     isa<OpResult>(value) ? cast<OpResult>(value).getResultNumber() : 0);
  });
  DiagnosticCollector diagnostics(context, Code::Unsupported);
  PassManager passes(context);
  buildBetween(Checkpoint::Source, Checkpoint::Outlined, passes, target);
  passes.addNestedPass<gpu::GPUModuleOp>(createLowerAffinePass());
  diagnostics.require(passes.run(program));

  SmallVector<gpu::GPUFuncOp> kernels;
  program.walk([&](gpu::GPUFuncOp kernel) { kernels.push_back(kernel); });
  llvm::for_each(kernels, inlineCalls);
  IRMapping copies;
  Subject subject;
  subject.program = cast<ModuleOp>(program->clone(copies));
  Prober prober(subject, copies);
  for (gpu::GPUFuncOp kernel : kernels)
    for (Block &block : kernel.getBody())
      prober.visit(block);
  program.walk([](NameOp name) { name.erase(); });
  return subject;
}

} // namespace heddle::observe
