#include "backends/nvidia/Nvidia.h"

#include "backends/Backend.h"
#include "backends/llvm/Atomics.h"
#include "backends/nvidia/FuseLogic.h"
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
#include "llvm/IR/Constants.h"
#include "llvm/IR/FPEnv.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/TargetSelect.h"

#include <numbers>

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

/// exp(x) = 2^t * 2^r, where t is x * log2(e) rounded and r is the small rest.
llvm::Value *exponential(llvm::IRBuilderBase &b, llvm::Value *x) {
  auto number = [&](double value) { return llvm::ConstantFP::get(b.getFloatTy(), value); };
  double high = std::numbers::log2e_v<float>;
  llvm::Value *t = b.CreateFMul(x, number(high));
  if (b.getFastMathFlags().approxFunc())
    return b.CreateUnaryIntrinsic(llvm::Intrinsic::nvvm_ex2_approx_ftz, t);
  b.clearFastMathFlags();
  llvm::Value *rest = b.CreateFMA(x, number(std::numbers::log2e - high),
                                  b.CreateFMA(x, number(high), b.CreateFNeg(t)));
  // Where t is infinite the rest is NaN, and this bound replaces it.
  rest = b.CreateMaxNum(b.CreateMinNum(rest, number(0.5)), number(-0.5));
  return b.CreateFMul(b.CreateUnaryIntrinsic(llvm::Intrinsic::nvvm_ex2_approx, t),
                      b.CreateFMA(rest, number(std::numbers::ln2), number(1)));
}

/// The special function unit's 2^x is good to 2 ulp. Its other functions are used only with afn.
void useSpecialFunctionUnit(GpuCode &code) {
  namespace intrinsic = llvm::Intrinsic;
  code.replaceMath("exp", exponential);
  code.replaceMath("exp2", [](llvm::IRBuilderBase &b, llvm::Value *x) {
    return b.CreateUnaryIntrinsic(b.getFastMathFlags().approxFunc() ? intrinsic::nvvm_ex2_approx_ftz
                                                                    : intrinsic::nvvm_ex2_approx,
                                  x);
  });
  auto approximate = [&](StringRef name, intrinsic::ID id, double scale = 1) {
    code.replaceMath(name, [&](llvm::IRBuilderBase &b, llvm::Value *x) -> llvm::Value * {
      if (!b.getFastMathFlags().approxFunc())
        return nullptr;
      return b.CreateFMul(b.CreateIntrinsic(x->getType(), id, {x}),
                          llvm::ConstantFP::get(x->getType(), scale));
    });
  };
  approximate("log2", intrinsic::nvvm_lg2_approx_ftz_f);
  approximate("log", intrinsic::nvvm_lg2_approx_ftz_f, std::numbers::ln2);
  approximate("sin", intrinsic::nvvm_sin_approx_ftz_f);
  approximate("cos", intrinsic::nvvm_cos_approx_ftz_f);
  approximate("tanh", intrinsic::tanh);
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
