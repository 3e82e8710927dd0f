#include "backends/nvidia/Nvidia.h"

#include "backends/Backend.h"
#include "backends/llvm/Atomics.h"
#include "backends/nvidia/FuseLogic.h"
#include "backends/nvidia/SpecialFunctions.h"
#include "backends/nvidia/SplitVectors.h"
#include "backends/nvidia/SubgroupOps.h"
#include "backends/nvidia/VectorAtomics.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/matrix/LowerMmaSync.h"
#include "strings/Text.h"
#include "workarounds/PtxasFaults.h"
#include "workarounds/SkipPasses.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace heddle {
namespace {

/// A 128-byte swizzle repeats after this many bytes, and acts on the address.
constexpr unsigned kSwizzleAlignment = 1024;

/// A pointer argument that stands for the bytes behind it. Upstream's lowering of gpu.func forgets
/// that, and NVVM takes grid_constant only on the function that it becomes.
struct ByValue {
  StringAttr function;
  /// With each memref before it spread over several arguments.
  unsigned position;
  Attribute type;
  bool isTensorMap;
};

SmallVector<ByValue> findByValue(gpu::GPUModuleOp kernels) {
  SmallVector<ByValue> found;
  for (auto function : kernels.getOps<gpu::GPUFuncOp>()) {
    unsigned position = 0;
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
      if (Attribute bytes = function.getArgAttr(index, "llvm.byval"))
        found.push_back({function.getNameAttr(), position, bytes,
                         bool(function.getArgAttr(index, kTensorMapAttr))});
      auto memref = dyn_cast<MemRefType>(type);
      position += memref ? 3 + 2 * memref.getRank() : 1;
    }
  }
  return found;
}

void restoreByValue(gpu::GPUModuleOp kernels, ArrayRef<ByValue> arguments) {
  for (const ByValue &argument : arguments) {
    auto function = kernels.lookupSymbol<LLVM::LLVMFuncOp>(argument.function);
    function.setArgAttr(argument.position, "llvm.byval", argument.type);
    // Or else the map is copied to local memory, where TMA cannot read it.
    if (argument.isTensorMap)
      function.setArgAttr(argument.position, "nvvm.grid_constant",
                          UnitAttr::get(kernels.getContext()));
  }
}

void convertToNvvm(gpu::GPUModuleOp kernels, const Target &target) {
  MLIRContext *context = kernels.getContext();
  context->loadDialect<NVVM::NVVMDialect>();
  SmallVector<ByValue> byValue = findByValue(kernels);
  refuseExternalCalls(kernels, {"vprintf", "__assertfail", "malloc", "free"});
  runPass(kernels, createLowerMmaSyncPass());
  fenceAtomicUpdates(kernels);
  expandCoreOps(kernels, Math::Portable);
  placePrivateMemory(kernels, 0);
  lowerSubgroupOpsToNvvm(kernels);
  runPass(kernels, createConvertNVGPUToNVVMPass());

  CoreTypeConverter converter(context, {.threadPrivate = 0});
  auto addPatterns = [&](RewritePatternSet &patterns, ConversionTarget &legal) {
    legal.addLegalDialect<NVVM::NVVMDialect>();
    // With no benefit, so that its calls of libdevice lose to the core patterns.
    populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
    addVectorAtomics(converter, patterns);
    if (auto *ptx =
            dyn_cast_or_null<ConvertToLLVMPatternInterface>(context->getLoadedDialect("ptx")))
      ptx->populateConvertToLLVMConversionPatterns(legal, converter, patterns);
  };
  convertToLlvm(kernels, converter, addPatterns, "target " + target.name);
  runPass(kernels, createConvertNVVMToLLVMPass());
  restoreByValue(kernels, byValue);
}

/// Programs leave the alignment that ldmatrix, TMA and wgmma need to luck. A buffer whose size is
/// a multiple of it can have it for no more padding than its neighbours cause.
void alignSharedBuffers(llvm::Module &module) {
  for (llvm::GlobalVariable &global : module.globals()) {
    uint64_t bytes = module.getDataLayout().getTypeAllocSize(global.getValueType());
    if (global.getAddressSpace() == unsigned(NVVM::NVVMMemorySpace::Shared) && bytes > 0)
      global.setAlignment(std::max(global.getAlign().valueOrOne(),
                                   llvm::commonAlignment(llvm::Align(kSwizzleAlignment), bytes)));
  }
}

/// PTX names hold only letters, digits, _ and $. LLVM repairs only those of internal symbols.
void checkKernelNames(gpu::GPUModuleOp kernels) {
  for (auto function : kernels.getOps<FunctionOpInterface>()) {
    StringRef name = function.getName();
    if (gpu::GPUDialect::isKernel(function) &&
        (llvm::isDigit(name.front()) ||
         !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_' || c == '$'; })))
      throw Error(Code::Unsupported,
                  concat("PTX cannot name a kernel '", name.str(), "'; use letters, digits and _"),
                  sourceRange(function.getLoc()));
  }
}

const struct NvidiaBackend : Backend {
  NvidiaBackend() : Backend(TargetKind::Nvidia, {"llvm", "ptx", "cubin"}) {}

  std::string emit(gpu::GPUModuleOp kernels, const Target &target, StringRef format,
                   bool lineMarkers) const override {
    GpuCode code = compileForNvidia(kernels, target, lineMarkers);
    return format == "llvm"  ? code.llvmText()
           : format == "ptx" ? ptxOf(code)
                             : assembleCubin(ptxOf(code), target.name);
  }
} backend;

} // namespace

std::string ptxOf(GpuCode &code) { return withOldestVersion(avoidPtxasFaults(code.assembly())); }

GpuCode compileForNvidia(gpu::GPUModuleOp source, const Target &target, bool keepLines) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  checkKernelNames(source);
  OwningOpRef<ModuleOp> holder = cloneKernels(source);
  auto kernels = cast<gpu::GPUModuleOp>(holder->getBody()->front());
  convertToNvvm(kernels, target);

  GpuCode code("nvptx64-nvidia-cuda", target.name, concat("+ptx", target.ptxVersion));
  code.translate(kernels, keepLines);
  aliasDynamicSharedMemory(code.module(), kSwizzleAlignment);
  alignSharedBuffers(code.module());
  useSpecialFunctionUnit(code);
  llvm::PassInstrumentationCallbacks callbacks;
  skipNeedlessPasses(callbacks);
  code.finish(&callbacks);
  splitVectors(code.module());
  fuseLogic(code.module());
  return code;
}

} // namespace heddle
