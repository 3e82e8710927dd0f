// gpu-lower-to-rocdl-pipeline, which upstream added after MLIR 22, with upstream's options.
//
// Can go with the move to a release of MLIR that has it.
#include "workarounds/hooks/Steps.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using llvm::cl::desc;
using llvm::cl::init;

namespace heddle {
namespace {

struct Options : PassPipelineOptions<Options> {
  Option<std::string> chip{*this, "chip", desc("The AMD chip"), init("gfx942")};
  Option<std::string> triple{*this, "triple", desc("The target triple"), init("amdgcn-amd-amdhsa")};
  Option<std::string> features{*this, "features", desc("LLVM's target features")};
  Option<std::string> abi{*this, "abi", desc("The code object version"), init("600")};
  Option<bool> wave64{*this, "wave64", desc("Use 64 lanes on RDNA too; CDNA always has them")};
  Option<int> optLevel{*this, "opt-level", desc("From 0 to 3"), init(2)};
  Option<unsigned> indexBits{*this, "index-bitwidth", desc("Of an index in kernels"), init(64)};
  Option<std::string> format{*this, "binary-format", desc("llvm, isa, bin or fatbin"),
                             init("fatbin")};
  Option<std::string> tools{*this, "rocdl-cmd-options", desc("Options for the serializer")};
  Option<bool> bareInKernels{*this, "kernel-bare-ptr-calling-convention",
                             desc("Pass memrefs to kernels as pointers")};
  Option<bool> bareOnHost{*this, "host-bare-ptr-calling-convention",
                          desc("Pass memrefs to host functions as pointers")};
};

LogicalResult build(OpPassManager &passes, StringRef text,
                    function_ref<LogicalResult(const Twine &)> refuse) {
  std::unique_ptr<Options> options = Options::createFromString(text);
  if (!options)
    return failure();
  Target target = targetOfChip(options->chip);
  if (!target.isAmd() || target.generation == 0 || !StringRef(target.name).starts_with("gfx"))
    return refuse("'" + options->chip.getValue() + "' is not one of AMD's chips");
  std::string features = options->features;
  if (options->wave64 && target.subgroupSize != 64)
    features += features.empty() ? "+wavefrontsize64" : ",+wavefrontsize64";

  passes.addPass(createGpuKernelOutliningPass());
  passes.addPass(
      createGpuROCDLAttachTarget({.triple = options->triple,
                                  .chip = target.name,
                                  .features = features,
                                  .abiVersion = options->abi,
                                  .optLevel = unsigned(options->optLevel),
                                  .wave64Flag = target.subgroupSize == 64 ||
                                                StringRef(features).contains("+wavefrontsize64")}));
  // Loops stay until the kernels are expanded, which reads from them what is uniform.
  if (failed(parsePassPipeline("convert-linalg-to-loops, convert-vector-to-scf,"
                               "expand-strided-metadata, lower-affine",
                               passes)))
    return failure();
  // OpenCL's kind of printf needs none of ROCm's libraries, and HIP prints it too.
  passes.addNestedPass<gpu::GPUModuleOp>(
      createConvertGpuOpsToROCDLOps({.chipset = target.name,
                                     .indexBitwidth = options->indexBits,
                                     .useBarePtrCallConv = options->bareInKernels,
                                     .runtime = gpu::amd::Runtime::OpenCL}));
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createGpuToLLVMConversionPass({.hostBarePtrCallConv = options->bareOnHost,
                                                .kernelBarePtrCallConv = options->bareInKernels}));
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(createGpuModuleToBinaryPass(
      {.cmdOptions = options->tools, .compilationTarget = options->format}));
  return success();
}

const bool isRegistered = [] {
  registerPassPipeline(
      "gpu-lower-to-rocdl-pipeline",
      "Compile kernels for an AMD chip, and lower host code to the LLVM dialect", build,
      [](function_ref<void(const detail::PassOptions &)> show) { show(Options()); });
  return true;
}();

} // namespace
} // namespace heddle
