#include "devices/host/KernelSummary.h"

#include "devices/host/Signatures.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace heddle {
namespace {

/// Holds the fields in their order.
constexpr StringLiteral kSummaryAttr = "heddle.summary";

Operation *withoutBody(FunctionOpInterface kernel) {
  KernelSummary summary = summarize(kernel);
  SmallVector<int64_t> fields{summary.staticSharedBytes, summary.speaks};
  llvm::append_range(fields, summary.mayWrite);
  Operation *copy = kernel->cloneWithoutRegions();
  copy->setAttr(kSummaryAttr, DenseI64ArrayAttr::get(kernel.getContext(), fields));
  Block &entry = copy->getRegion(0).emplaceBlock();
  for (BlockArgument argument : kernel.getArguments())
    entry.addArgument(argument.getType(), argument.getLoc());
  return copy;
}

} // namespace

KernelSummary summarize(Operation *kernel) {
  if (auto given = kernel->getAttrOfType<DenseI64ArrayAttr>(kSummaryAttr))
    return {given[0], bool(given[1]), llvm::to_vector_of<bool>(given.asArrayRef().drop_front(2))};
  KernelSummary summary{staticSharedBytes(kernel), /*speaks=*/false};
  walkWithCallees(kernel, [&](Operation *op) {
    summary.speaks |= isa<gpu::PrintfOp, cf::AssertOp, LLVM::CallOp>(op);
  });
  for (const Parameter &parameter : analyzeSignature(cast<FunctionOpInterface>(kernel)).parameters)
    summary.mayWrite.push_back(parameter.mayBeWritten);
  return summary;
}

OwningOpRef<ModuleOp> withoutKernelBodies(ModuleOp program) {
  OwningOpRef<ModuleOp> copy = program.cloneWithoutRegions();
  Block &top = copy->getBodyRegion().emplaceBlock();
  for (Operation &op : *program.getBody()) {
    auto kernels = dyn_cast<gpu::GPUModuleOp>(op);
    top.push_back(kernels ? op.cloneWithoutRegions() : op.clone());
    if (!kernels)
      continue;
    Block &inside = top.back().getRegion(0).emplaceBlock();
    for (auto function : kernels.getOps<FunctionOpInterface>())
      if (gpu::GPUDialect::isKernel(function) && !function.isExternal())
        inside.push_back(withoutBody(function));
  }
  return copy;
}

} // namespace heddle
