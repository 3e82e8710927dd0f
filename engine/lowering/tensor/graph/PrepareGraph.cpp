#include "dialects/Search.h"
#include "lowering/Passes.h"
#include "lowering/tensor/graph/Graph.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// Inlining stops here, since a few lines of calls can stand for any number of ops.
constexpr size_t kMostInlinedOps = 1 << 16;

/// Upstream's passes would also canonicalize the program's other functions.
LogicalResult convertTosa(ModuleOp program) {
  OwningOpRef<ModuleOp> aside = ModuleOp::create(program.getLoc());
  SmallVector<std::pair<func::FuncOp, func::FuncOp>> copies;
  for (auto function : program.getOps<func::FuncOp>())
    if (holdsDialect(function, "tosa")) {
      aside->push_back(copies.emplace_back(function, function.clone()).second);
      copies.back().second.setPublic();
    }
  if (copies.empty())
    return success();
  PassManager passes(program.getContext());
  passes.enableVerifier(false);
  passes.addNestedPass<func::FuncOp>(createTosaToSCFPass());
  tosa::addTosaToLinalgPasses(passes, {}, {.preferConv2DKernelLayoutHWCF = false}, std::nullopt);
  passes.addNestedPass<func::FuncOp>(createTosaToTensorPass());
  passes.addNestedPass<func::FuncOp>(createTosaToArithPass({.includeApplyRescale = true}));
  passes.addNestedPass<func::FuncOp>(createCanonicalizerPass());
  if (failed(passes.run(*aside)))
    return failure();
  for (auto [function, converted] : copies)
    function.getBody().takeBody(converted.getBody());
  return success();
}

bool isOnTensors(func::FuncOp function) {
  auto isValue = [](Type type) {
    return isa<RankedTensorType>(type) || type.isIntOrIndexOrFloat();
  };
  return function.getBody().hasOneBlock() && llvm::all_of(function.getArgumentTypes(), isValue) &&
         llvm::any_of(function.getResultTypes(), llvm::IsaPred<RankedTensorType>);
}

/// Exported models call a function for each layer. A tensor would cross each call in host memory.
void inlineLayers(func::FuncOp function, SymbolTable &symbols, SetVector<Operation *> &callees) {
  IRRewriter rewriter(function.getContext());
  auto calls = llvm::to_vector(function.getOps<func::CallOp>());
  for (size_t inlined = 0; !calls.empty() && inlined < kMostInlinedOps;) {
    func::CallOp call = calls.pop_back_val();
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee || callee == function || !isOnTensors(callee) ||
        requestedPlace(callee) != requestedPlace(call))
      continue;
    callees.insert(callee);
    IRMapping values;
    values.map(callee.getArguments(), call.getOperands());
    rewriter.setInsertionPoint(call);
    for (Operation &op : callee.front().without_terminator()) {
      ++inlined;
      if (auto inner = dyn_cast<func::CallOp>(rewriter.clone(op, values)))
        calls.push_back(inner);
    }
    rewriter.replaceOp(call, llvm::map_to_vector(callee.front().back().getOperands(),
                                                 [&](Value each) { return values.lookup(each); }));
  }
}

/// Such as arith.addf on tensors.
void convertElementwiseOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  for (Operation &op : function.getOps())
    if (OpTrait::hasElementwiseMappableTraits(&op) &&
        isa<RankedTensorType>(op.getResult(0).getType()) && !op.hasAttr(kRunOn))
      ops.push_back(&op);
  if (ops.empty())
    return;
  RewritePatternSet patterns(function.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingOps));
}

LogicalResult run(ModuleOp program, const Target &target) {
  if (!hasOwnKernels(program)) {
    SymbolTable symbols(program);
    SetVector<Operation *> callees;
    for (auto function : program.getOps<func::FuncOp>()) {
      if (isOnTensors(function))
        inlineLayers(function, symbols, callees);
      convertElementwiseOps(function);
    }
    llvm::StringSet<> named = symbolsNamedIn(program);
    for (Operation *callee : callees)
      if (auto function = cast<func::FuncOp>(callee);
          function.isPrivate() && !named.contains(function.getName()))
        function.erase();
  }
  if (failed(markPlacedOps(program)))
    return failure();
  for (auto function : program.getOps<func::FuncOp>())
    if (holds(function, isPlaced)) {
      fuseProducers(function);
      splitReductions(function, target);
      viewSlices(function);
    }
  return success();
}

} // namespace

const NamedPass kConvertTosa("tensor-convert-tosa", "Turn TOSA's ops into linalg's", convertTosa);

const NamedPass kPrepareGraph("tensor-prepare-graph",
                              "Fuse and split the linalg ops that will be kernels with no config",
                              run);

} // namespace heddle::tensors
