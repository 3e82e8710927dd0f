#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/Pipeline.h"
#include "lowering/host/HostLowering.h"
#include "lowering/host/Temporaries.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace heddle {
namespace {

bool usesTensors(ModuleOp host) {
  auto holdsTensor = [](TypeRange types) { return llvm::any_of(types, llvm::IsaPred<TensorType>); };
  return holds(host, [&](Operation *op) {
    auto function = dyn_cast<FunctionOpInterface>(op);
    return holdsTensor(function ? function.getArgumentTypes() : TypeRange(op->getResultTypes()));
  });
}

/// Ops such as linalg.softmax have no loops of their own.
void decomposeAggregates(ModuleOp host) {
  IRRewriter rewriter(host.getContext());
  host.walk([&](linalg::AggregatedOpInterface op) {
    rewriter.setInsertionPoint(op);
    FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
    if (succeeded(results))
      rewriter.replaceOp(op, *results);
  });
}

} // namespace

void bufferizeHostCode(ModuleOp host) {
  if (!usesTensors(host))
    return;
  MLIRContext *context = host.getContext();
  decomposeAggregates(host);
  for (auto function : host.getOps<func::FuncOp>())
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
      if (isa<TensorType>(type) && !function.isExternal())
        function.setArgAttr(index, "bufferization.writable", BoolAttr::get(context, false));

  // The program's own buffers stay its own, unless they only give a tensor its elements.
  static constexpr StringLiteral kOwnAttr = "heddle.own";
  host.walk([&](memref::AllocOp alloc) {
    if (llvm::none_of(alloc->getUsers(), llvm::IsaPred<bufferization::ToTensorOp>))
      alloc->setAttr(kOwnAttr, UnitAttr::get(context));
  });

  registerPasses();
  DiagnosticCollector diagnostics(context, Code::Unsupported);
  PassManager passes(context);
  // The launches name kernels that are not in this module.
  passes.enableVerifier(false);
  diagnostics.require(parsePassPipeline(
      "convert-elementwise-to-linalg, convert-tensor-to-linalg,"
      "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
      "function-boundary-type-conversion=identity-layout-map},"
      "func.func(buffer-loop-hoisting), convert-bufferization-to-memref",
      passes));
  diagnostics.require(passes.run(host));
  host.walk([&](memref::AllocOp alloc) {
    if (!alloc->removeAttr(kOwnAttr))
      alloc->setAttr(kTemporaryAttr, UnitAttr::get(context));
  });
}

} // namespace heddle
