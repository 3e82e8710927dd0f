#include "backends/amd/Amd.h"

#include "backends/Backend.h"
#include "backends/amd/GpuOps.h"
#include "backends/llvm/Lowering.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "hardware/Target.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"
#include "workarounds/AmdCodegen.h"

#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace heddle {
namespace {

/// ROCm 5.3 and later load it.
constexpr int kCodeObjectVersion = 500;

void refuseHeapMemory(gpu::GPUModuleOp kernels, const Target &target) {
  kernels.walk([&](memref::AllocOp alloc) {
    throw Error(Code::Unsupported,
                "target " + target.name + " has no heap for kernels; use memref.alloca",
                sourceRange(alloc.getLoc()));
  });
}

/// Upstream's patterns for math ops call ROCm's libraries, and cannot be left out or outranked.
void addAllButMath(RewritePatternSet &patterns, RewritePatternSet upstream) {
  for (std::unique_ptr<RewritePattern> &pattern : upstream.getNativePatterns()) {
    std::optional<OperationName> root = pattern->getRootKind();
    if (!root || root->getDialectNamespace() == gpu::GPUDialect::getDialectNamespace())
      patterns.getNativePatterns().push_back(std::move(pattern));
  }
}

void convertToRocdl(gpu::GPUModuleOp kernels, const Target &target) {
  expandCoreOps(kernels, Math::Portable);
  refuseHeapMemory(kernels, target);
  placePrivateMemory(kernels, AddressSpaces().threadPrivate);
  lowerGpuOpsToRocdl(kernels, target);

  MLIRContext *context = kernels.getContext();
  amdgpu::Chipset chipset = *amdgpu::Chipset::parse(target.name);
  CoreTypeConverter converter(context, {});
  auto addPatterns = [&](RewritePatternSet &patterns, ConversionTarget &legal) {
    legal.addLegalDialect<ROCDL::ROCDLDialect>();
    populateAMDGPUToROCDLConversionPatterns(converter, patterns, chipset);
    RewritePatternSet upstream(context);
    populateGpuToROCDLConversionPatterns(converter, upstream, gpu::amd::Runtime::Unknown, chipset);
    addAllButMath(patterns, std::move(upstream));
  };
  convertToLlvm(kernels, converter, addPatterns, "target " + target.name);
}

/// Upstream would limit a kernel of unknown block size to 256 threads.
void describeBlocks(gpu::GPUModuleOp source, llvm::Module &module, const Target &target) {
  for (auto kernel : source.getOps<FunctionOpInterface>()) {
    if (!gpu::GPUDialect::isKernel(kernel))
      continue;
    std::optional<Extent3> block = promisedSize(kernel, "known_block_size");
    int64_t threads = block ? llvm::product_of(*block) : target.maxThreadsPerBlock;
    module.getFunction(kernel.getName())
        ->addFnAttr("amdgpu-flat-work-group-size", concat(block ? threads : 1, ",", threads));
  }
}

/// LLVM waits for all copies to LDS before any access to it, unless it is told that they differ.
/// That is not true, so the optimizer must not hear of it.
void leaveWaitsToKernel(gpu::GPUModuleOp source, llvm::Module &module) {
  if (!holds(source, [](Operation *op) { return op->hasAttr(kCountedAttr); }) ||
      holds(source, [](Operation *op) {
        return op->getName().getStringRef().ends_with("lds") && !op->hasAttr(kCountedAttr);
      }))
    return;
  llvm::MDBuilder metadata(module.getContext());
  llvm::MDNode *copies = llvm::MDNode::get(
      module.getContext(),
      metadata.createAliasScope("copies", metadata.createAliasScopeDomain("lds")));
  auto pointsToLds = [](const llvm::Value *operand) {
    return operand->getType()->isPointerTy() &&
           operand->getType()->getPointerAddressSpace() == AddressSpaces().workgroup;
  };
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      if (!instruction.mayReadOrWriteMemory() ||
          llvm::none_of(instruction.operand_values(), pointsToLds))
        continue;
      auto *call = dyn_cast<llvm::CallInst>(&instruction);
      bool isCopy = call && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_load_to_lds;
      instruction.setMetadata(
          isCopy ? llvm::LLVMContext::MD_alias_scope : llvm::LLVMContext::MD_noalias, copies);
    }
}

const struct AmdBackend : Backend {
  AmdBackend() : Backend(TargetKind::Amd, {"llvm", "isa", "hsaco"}) {}

  std::string emit(gpu::GPUModuleOp kernels, const Target &target, StringRef format,
                   bool lineMarkers) const override {
    GpuCode code = compileForAmd(kernels, target, lineMarkers).code;
    return format == "llvm"  ? code.llvmText()
           : format == "isa" ? code.assembly()
                             : linkHsaco(code.object());
  }
} backend;

} // namespace

AmdCode compileForAmd(gpu::GPUModuleOp source, const Target &target, bool keepLines) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
  });
  refuseExternalCalls(source, {});
  OwningOpRef<ModuleOp> holder = cloneKernels(source);
  auto kernels = cast<gpu::GPUModuleOp>(holder->getBody()->front());
  kernels.getContext()->loadDialect<LLVM::LLVMDialect, ROCDL::ROCDLDialect>();
  // A trap would take the messages down with the queue, so only the wave ends.
  Messages messages = Messages::extract(kernels, [](OpBuilder &builder, Location place) {
    LLVM::CallIntrinsicOp::create(builder, place, builder.getStringAttr("llvm.amdgcn.endpgm"),
                                  ValueRange());
  });
  convertToRocdl(kernels, target);

  GpuCode code("amdgcn-amd-amdhsa", target.name, concat("+wavefrontsize", target.subgroupSize));
  code.translate(kernels, keepLines);
  llvm::Module &module = code.module();
  module.setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", kCodeObjectVersion);
  describeBlocks(source, module, target);
  aliasDynamicSharedMemory(module, 16);
  // LLVM refines the hardware's approximations of these to about 1 ulp.
  for (auto [name, id] : {std::pair{"exp", llvm::Intrinsic::exp},
                          {"exp2", llvm::Intrinsic::exp2},
                          {"log", llvm::Intrinsic::log},
                          {"log2", llvm::Intrinsic::log2}})
    code.replaceMath(name, [id](llvm::IRBuilderBase &builder, llvm::Value *x) {
      return builder.CreateUnaryIntrinsic(id, x);
    });
  llvm::PassInstrumentationCallbacks callbacks;
  postponeAllocaPromotion(callbacks);
  code.finish(&callbacks);
  shieldFromAmdCodegen(module);
  leaveWaitsToKernel(source, module);
  return {std::move(code), std::move(messages)};
}

} // namespace heddle
