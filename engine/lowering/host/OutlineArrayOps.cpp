// Bufferization and LLVM both take more than linear time in the length of a function. So in a long
// one, each op on whole arrays becomes a call, and equal ops share their callee.
#include "dialects/Search.h"
#include "lowering/host/HostLowering.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr size_t kMostInOneFunction = 32;

bool worksOnArrays(Operation &op) {
  return isa<linalg::LinalgOp>(op) || (OpTrait::hasElementwiseMappableTraits(&op) &&
                                       isa<RankedTensorType>(op.getResult(0).getType()));
}

/// Its parameters are the `inputs`, in order.
OwningOpRef<func::FuncOp> functionOf(Operation &op, ValueRange inputs) {
  OpBuilder b(op.getContext());
  auto function = func::FuncOp::create(op.getLoc(), "heddle.op",
                                       b.getFunctionType(inputs, op.getResultTypes()));
  function.setPrivate();
  function->setAttr("passthrough", b.getStrArrayAttr({"noinline"}));
  b.setInsertionPointToStart(function.addEntryBlock());
  IRMapping values;
  values.map(inputs, function.getArguments());
  func::ReturnOp::create(b, op.getLoc(), b.clone(op, values)->getResults());
  return function;
}

} // namespace

void outlineArrayOps(ModuleOp host) {
  SymbolTable symbols(host);
  llvm::StringMap<func::FuncOp> byText;
  for (auto caller : llvm::to_vector(host.getOps<func::FuncOp>())) {
    auto ops = llvm::to_vector(
        llvm::make_pointer_range(llvm::make_filter_range(caller.getOps(), worksOnArrays)));
    if (ops.size() <= kMostInOneFunction)
      continue;
    for (Operation *op : ops) {
      SetVector<Value> inputs(llvm::from_range, op->getOperands());
      getUsedValuesDefinedAbove(op->getRegions(), inputs);
      OwningOpRef<func::FuncOp> own = functionOf(*op, inputs.getArrayRef());
      func::FuncOp &callee = byText[textOf(*own)];
      if (!callee)
        symbols.insert(callee = own.release());
      IRRewriter(op).replaceOpWithNewOp<func::CallOp>(op, callee, inputs.getArrayRef());
    }
  }
}

} // namespace heddle
