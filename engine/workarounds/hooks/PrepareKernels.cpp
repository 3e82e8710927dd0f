// Before the conversions of device code. A module with an op that upstream gets wrong goes through
// Heddle's own expansions, as on its way to a back end.
#include "backends/amd/GpuOps.h"
#include "backends/llvm/GpuCode.h"
#include "backends/nvidia/SubgroupOps.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/Passes.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/PrintfFormat.h"
#include "lowering/gpu/VendorOps.h"
#include "lowering/matrix/LowerMmaSync.h"
#include "workarounds/hooks/Steps.h"

#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/TargetAndABI.h"

using namespace mlir;

namespace heddle {
namespace {

template <typename Attr>
Attr attachedTarget(gpu::GPUModuleOp kernels) {
  for (Attribute target : kernels.getTargets().value_or(Builder(kernels).getArrayAttr({})))
    if (auto typed = dyn_cast<Attr>(target))
      return typed;
  return {};
}

bool isMatrixOp(Operation *op) {
  return op->getName().getStringRef().starts_with("gpu.subgroup_mma_");
}

bool neitherConverts(Operation *op) {
  if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op))
    return !shuffle.getType(0).isInteger(32) && !shuffle.getType(0).isF32();
  return isa<BallotOp, InitializeNamedBarrierOp, ScopedBarrierOp, gpu::NumSubgroupsOp,
             gpu::RotateOp, gpu::SubgroupIdOp, gpu::WarpExecuteOnLane0Op>(op);
}

bool lacksWmmaForm(Operation *op) {
  using enum gpu::MMAElementwiseOp;
  if (auto each = dyn_cast<gpu::SubgroupMmaElementwiseOp>(op))
    return !llvm::is_contained({ADDF, MULF, DIVF, MAXF, MINF}, each.getOpType());
  return isa<gpu::SubgroupMmaExtractThreadLocalOp, gpu::SubgroupMmaInsertThreadLocalOp>(op);
}

bool isRedux(gpu::SubgroupReduceOp op) {
  return op.getUniform() && !op.getClusterSize() && op.getType().isInteger(32) &&
         !llvm::is_contained({gpu::AllReduceOperation::MUL, gpu::AllReduceOperation::MINUI,
                              gpu::AllReduceOperation::MAXUI},
                             op.getOp());
}

void expand(gpu::GPUModuleOp kernels, const Target &target, bool withMatrices,
            bool isChipKnown = true) {
  MLIRContext *context = kernels.getContext();
  DialectRegistry dialects;
  insertLoweringDialects(dialects);
  for (StringRef name : dialects.getDialectNames())
    context->getOrLoadDialect(name);
  DiagnosticCollector diagnostics(context, Code::Unsupported);
  if (isChipKnown)
    diagnostics.require(checkTargetOps(kernels, target));
  diagnostics.require(expandCollectives(kernels, target));
  if (withMatrices)
    diagnostics.require(expandMatrixFragments(kernels, target));
  diagnostics.require(expandIdsAndPrints(kernels, target));
  expandCoreOps(kernels, Math::Native);
}

/// Upstream would take workgroup memory from the heap.
void reserveSharedBuffers(gpu::GPUModuleOp kernels, const Target &target) {
  DiagnosticCollector diagnostics(kernels.getContext(), Code::Unsupported);
  diagnostics.require(makeSharedBuffersStatic(kernels, target));
}

/// The expansions leave loops, which these passes do not convert.
void finish(gpu::GPUModuleOp kernels) {
  runPass(kernels, createSCFToControlFlowPass());
  reconcileCasts(kernels);
}

/// Upstream would call the C library's abort. A trap fails the launch.
void trapAtAssertions(gpu::GPUModuleOp kernels, bool canPrint) {
  kernels.walk([&](cf::AssertOp assertion) {
    ImplicitLocOpBuilder b(assertion.getLoc(), assertion);
    b.setInsertionPointToStart(scf::IfOp::create(b, assertion.getArg(), true).elseBlock());
    if (canPrint)
      gpu::PrintfOp::create(b, "Assertion `" + escapeForPrintf(assertion.getMsg()) + "` failed.\n",
                            ValueRange());
    LLVM::Trap::create(b);
    assertion.erase();
  });
}

} // namespace

void unstructureMatrixLoops(const UpstreamPass &pass) {
  pass.op->walk([](FunctionOpInterface function) {
    if (holds(function, [](Operation *op) {
          return op->getNumRegions() > 0 &&
                 llvm::any_of(op->getResultTypes(), llvm::IsaPred<gpu::MMAMatrixType>);
        }))
      runPass(function, createSCFToControlFlowPass());
  });
}

void prepareForNvvm(const UpstreamPass &pass) {
  auto kernels = cast<gpu::GPUModuleOp>(pass.op);
  reserveSharedBuffers(kernels, findTarget("sm_80"));
  bool withMatrices = holds(kernels, lacksWmmaForm);
  bool expands =
      withMatrices || holds(kernels, [&](Operation *op) {
        if (auto reduce = dyn_cast<gpu::SubgroupReduceOp>(op))
          return pass.option("has-redux") != "true" || !isRedux(reduce);
        return neitherConverts(op) || isa<gpu::SubgroupBroadcastOp, gpu::SubgroupSizeOp>(op);
      });
  if (expands) {
    auto attached = attachedTarget<NVVM::NVVMTargetAttr>(kernels);
    Target target = targetOfChip(attached ? attached.getChip() : "sm_80");
    // The chip comes later, and may have anything.
    if (!attached)
      target.features = findTarget("sm_90a").features;
    expand(kernels, target, withMatrices, bool(attached));
    runPass(kernels, createLowerMmaSyncPass());
    lowerSubgroupOpsToNvvm(kernels);
    runPass(kernels, createConvertNVGPUToNVVMPass());
    finish(kernels);
  }
  unstructureMatrixLoops(pass);
}

void checkChipset(const UpstreamPass &pass) {
  if (Target chip = targetOfChip(pass.option("chipset")); chip.generation != 0)
    DiagnosticCollector(pass.op->getContext(), Code::Unsupported)
        .require(checkVendorOps(pass.op, chip));
}

void prepareForRocdl(const UpstreamPass &pass) {
  checkChipset(pass);
  auto kernels = cast<gpu::GPUModuleOp>(pass.op);
  reserveSharedBuffers(kernels, findTarget("gfx942"));
  if (holds(kernels, [](Operation *op) {
        auto alloca = dyn_cast<memref::AllocaOp>(op);
        return alloca && !alloca.getType().getMemorySpace();
      }))
    placePrivateMemory(kernels, AddressSpaces().threadPrivate);
  if (!holds(kernels, [&](Operation *op) {
        // Upstream leaves sizes at 64 bits, and does not promote the arguments of OpenCL's printf.
        if (isa<gpu::BlockDimOp, gpu::GlobalIdOp, gpu::GridDimOp>(op))
          return pass.option("index-bitwidth") == "32";
        if (isa<gpu::PrintfOp>(op))
          return pass.option("runtime") == "OpenCL";
        return neitherConverts(op) || isMatrixOp(op) ||
               op->getName().getStringRef().starts_with("gpu.cluster_") ||
               isa<gpu::AllReduceOp, gpu::SubgroupReduceOp, cf::AssertOp>(op);
      }))
    return;

  auto attached = attachedTarget<ROCDL::ROCDLTargetAttr>(kernels);
  Target target = targetOfChip(pass.option("chipset"));
  if (target.generation == 0)
    throw Error(Code::Pass, "convert-gpu-to-rocdl needs its chipset option for these kernels, "
                            "since chips differ in their lanes and instructions");
  if (attached && attached.getFeatures().contains("+wavefrontsize64"))
    target.subgroupSize = 64;
  kernels.getContext()->loadDialect<ROCDL::ROCDLDialect, scf::SCFDialect>();
  trapAtAssertions(kernels, /*canPrint=*/pass.option("runtime").lower() != "unknown");
  expand(kernels, target, /*withMatrices=*/true);
  lowerGpuOpsToRocdl(kernels, target);
  finish(kernels);
}

void prepareForSpirv(const UpstreamPass &pass) {
  pass.op->getContext()->loadDialect<spirv::SPIRVDialect>();
  pass.op->walk([](gpu::GPUFuncOp kernel) {
    std::optional<Extent3> block = promisedSize(kernel, "known_block_size");
    if (block && kernel.isKernel() && !spirv::lookupEntryPointABI(kernel))
      kernel->setAttr(
          spirv::getEntryPointABIAttrName(),
          spirv::getEntryPointABIAttr(kernel.getContext(), llvm::to_vector_of<int32_t>(*block)));
  });
}

} // namespace heddle
