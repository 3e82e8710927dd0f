// A model repeats its layers. Their kernels differ only in their names and locations.
#include "dialects/Search.h"
#include "lowering/Passes.h"
#include "lowering/tensor/Placement.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {
namespace {

/// Null unless the module holds one kernel, and Heddle wrote it.
gpu::GPUFuncOp generatedKernelOf(gpu::GPUModuleOp kernels) {
  if (!llvm::hasSingleElement(*kernels.getBody()))
    return nullptr;
  auto kernel = dyn_cast<gpu::GPUFuncOp>(kernels.getBody()->front());
  return kernel && kernel.getLoc() == kernels.getLoc() &&
                 kernel.getName().contains(tensors::kLineInName)
             ? kernel
             : nullptr;
}

std::string textWithoutName(gpu::GPUFuncOp kernel) {
  OwningOpRef<gpu::GPUFuncOp> copy = kernel.clone();
  copy->setName("kernel");
  return textOf(*copy);
}

LogicalResult run(ModuleOp program) {
  if (program->hasAttr(tensors::kKeepKernelsApartAttr))
    return success();
  llvm::StringMap<SymbolRefAttr> byText;
  DenseMap<SymbolRefAttr, SymbolRefAttr> replaced;
  for (auto kernels : llvm::make_early_inc_range(program.getOps<gpu::GPUModuleOp>()))
    if (gpu::GPUFuncOp kernel = generatedKernelOf(kernels)) {
      auto name = SymbolRefAttr::get(kernels.getNameAttr(), {FlatSymbolRefAttr::get(kernel)});
      if (auto [first, isNew] = byText.try_emplace(textWithoutName(kernel), name); !isNew) {
        replaced[name] = first->second;
        kernels.erase();
      }
    }
  program.walk([&](gpu::LaunchFuncOp launch) {
    if (SymbolRefAttr first = replaced.lookup(launch.getKernel()))
      launch.setKernelAttr(first);
  });
  return success();
}

} // namespace

const NamedPass kMergeEqualKernels("gpu-merge-equal-kernels",
                                   "Keep one of the kernels that equal linalg ops have become",
                                   run);

} // namespace heddle
