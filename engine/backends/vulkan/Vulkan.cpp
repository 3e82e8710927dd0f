#include "backends/vulkan/Vulkan.h"

#include "backends/Backend.h"
#include "backends/llvm/GpuCode.h"
#include "backends/vulkan/NarrowIntegers.h"
#include "backends/vulkan/Prepare.h"
#include "backends/vulkan/Scalarizer.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using spirv::Capability;

namespace heddle {
namespace {

constexpr auto kVersion = spirv::Version::V_1_3;
constexpr int64_t kGlobalAlignment = 256;

GlobalOffsets layOutGlobals(gpu::GPUModuleOp kernels, std::vector<std::byte> &image) {
  GlobalOffsets offsets;
  for (auto global : kernels.getOps<memref::GlobalOp>()) {
    MemRefType type = global.getType();
    if (isWorkgroupMemory(type))
      continue;
    size_t start = offsets[global.getSymName()] = llvm::alignTo(image.size(), kGlobalAlignment);
    size_t size = elementBytes(type.getElementType());
    image.resize(start + type.getNumElements() * size);
    if (global.isExternal() || global.isUninitialized())
      continue;
    auto values = dyn_cast<DenseElementsAttr>(global.getInitialValueAttr());
    if (!values || !type.getElementType().isIntOrIndexOrFloat())
      throw Error(Code::Unsupported, "target vulkan needs a global's numbers written out",
                  sourceRange(global.getLoc()));
    for (auto [index, value] : llvm::enumerate(values.getValues<Attribute>())) {
      auto real = dyn_cast<FloatAttr>(value);
      APInt bits = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(value).getValue();
      std::memcpy(&image[start + index * size], bits.getRawData(), size);
    }
  }
  return offsets;
}

void convertArithmetic(spirv::ModuleOp module) {
  MLIRContext *context = module.getContext();
  auto all =
      spirv::VerCapExtAttr::get(kVersion,
                                {Capability::Shader, Capability::Int8, Capability::Int16,
                                 Capability::Int64, Capability::Float16, Capability::Float64},
                                ArrayRef<spirv::Extension>(), context);
  auto environment = spirv::TargetEnvAttr::get(all, spirv::getDefaultResourceLimits(context));
  SPIRVTypeConverter converter(environment, {.use64bitIndex = true});
  RewritePatternSet patterns(context);
  arith::populateArithToSPIRVPatterns(converter, patterns);
  populateMathToSPIRVPatterns(converter, patterns);
  // Upstream offers OpenCL's math beside GLSL's, and leaves it to the target to refuse one.
  ConversionTarget target(*context);
  target.addDynamicallyLegalDialect<spirv::SPIRVDialect>(
      [](Operation *op) { return !op->getName().getStringRef().starts_with("spirv.CL."); });
  target.addIllegalOp<spirv::OrderedOp, spirv::UnorderedOp>();
  DiagnosticCollector diagnostics(context, Code::Unsupported);
  diagnostics.require(applyPartialConversion(module, target, std::move(patterns)));

  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumResults() > 0 && isOpTriviallyDead(op))
      return op->erase();
    if (!isa<spirv::SPIRVDialect>(op->getDialect()))
      throw Error(Code::Unsupported,
                  llvm::formatv("target vulkan cannot express '{0}' with a result of type {1}",
                                op->getName(), op->getResult(0).getType()),
                  sourceRange(op->getLoc()));
    // A driver may otherwise fuse and reorder these.
    if (isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp>(op))
      op->setAttr("no_contraction", UnitAttr::get(op->getContext()));
  });
}

/// Upstream's deduction does not look at what a device address points to.
SetVector<Capability> neededCapabilities(spirv::ModuleOp module) {
  SetVector<Capability> needed;
  needed.insert_range(std::array{Capability::Shader, Capability::Int64,
                                 Capability::PhysicalStorageBufferAddresses});
  auto needIf = [&](bool condition, Capability capability) {
    if (condition)
      needed.insert(capability);
  };
  module.walk([&](Operation *op) {
    needIf(isa<spirv::GroupNonUniformShuffleOp>(op), Capability::GroupNonUniformShuffle);
    needIf(isa<spirv::GroupNonUniformBallotOp>(op), Capability::GroupNonUniformBallot);
    for (Type type : op->getResultTypes()) {
      if (auto pointer = dyn_cast<spirv::PointerType>(type)) {
        type = pointer.getPointeeType();
        bool isGlobal = isa<spirv::ConvertUToPtrOp>(op);
        needIf(isGlobal && type.isInteger(8), Capability::StorageBuffer8BitAccess);
        needIf(isGlobal && type.isInteger(16), Capability::StorageBuffer16BitAccess);
      }
      needIf(type.isInteger(8), Capability::Int8);
      needIf(type.isInteger(16), Capability::Int16);
      needIf(type.isF16(), Capability::Float16);
      needIf(type.isF64(), Capability::Float64);
      needIf(type.isInteger(64) && isa<spirv::AtomicCompareExchangeOp>(op),
             Capability::Int64Atomics);
    }
  });
  return needed;
}

void addEntryPoint(spirv::FuncOp function, const Extent3 &block) {
  auto module = function->getParentOfType<spirv::ModuleOp>();
  SetVector<Attribute> inputs;
  function.walk([&](spirv::AddressOfOp address) {
    if (cast<spirv::PointerType>(address.getType()).getStorageClass() == spirv::StorageClass::Input)
      inputs.insert(address.getVariableAttr());
  });
  auto b = ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), module.getBody());
  spirv::EntryPointOp::create(b, spirv::ExecutionModel::GLCompute, function, inputs.getArrayRef());
  spirv::ExecutionModeOp::create(b, function, spirv::ExecutionMode::LocalSize,
                                 llvm::to_vector_of<int32_t>(block));
}

/// SPIR-V fixes a kernel's block size and workgroup memory. Its first launch with constants says
/// what they are, unless the kernel does.
void fixLaunchShape(ModuleOp program, gpu::GPUFuncOp kernel) {
  std::optional<Extent3> block = promisedSize(kernel, "known_block_size");
  int64_t dynamicBytes = 0;
  program.walk([&](gpu::LaunchFuncOp launch) {
    if (SymbolTable::lookupSymbolIn(program, launch.getKernel()) != kernel)
      return;
    auto sizes = getConstantIntValues(
        {launch.getBlockSizeX(), launch.getBlockSizeY(), launch.getBlockSizeZ()});
    if (sizes && !block)
      block = {(*sizes)[0], (*sizes)[1], (*sizes)[2]};
    if (Value bytes = launch.getDynamicSharedMemorySize())
      dynamicBytes = std::max(dynamicBytes, getConstantIntValue(bytes).value_or(0));
  });
  if (!block)
    throw Error(
        Code::Unsupported,
        "target vulkan needs the kernel's known_block_size, or a launch with a constant block",
        sourceRange(kernel.getLoc()));
  kernel.setKnownBlockSize(llvm::to_vector_of<int32_t>(*block));
  auto reserved = kernel->getAttrOfType<IntegerAttr>(kReservedSharedBytesAttr);
  kernel->setAttr(kReservedSharedBytesAttr, Builder(kernel).getI64IntegerAttr(
                                                dynamicBytes + (reserved ? reserved.getInt() : 0)));
}

const struct VulkanBackend : Backend {
  VulkanBackend() : Backend(TargetKind::Vulkan, {"spirv"}) {}

  void readLaunches(ModuleOp program) const override {
    for (auto module : program.getOps<gpu::GPUModuleOp>())
      for (auto kernel : module.getOps<gpu::GPUFuncOp>())
        if (kernel.isKernel())
          fixLaunchShape(program, kernel);
  }

  std::string emit(gpu::GPUModuleOp kernels, const Target &target, StringRef format,
                   bool lineMarkers) const override {
    std::vector<uint32_t> words = compileForVulkan(kernels, target).words;
    return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)};
  }
} backend;

} // namespace

VulkanCode compileForVulkan(gpu::GPUModuleOp source, const Target &target,
                            const VulkanOptions &options) {
  MLIRContext *context = source.getContext();
  context->loadDialect<spirv::SPIRVDialect, scf::SCFDialect, memref::MemRefDialect>();
  refuseExternalCalls(source, {});
  OwningOpRef<ModuleOp> holder = cloneKernels(source);
  auto kernels = cast<gpu::GPUModuleOp>(holder->getBody()->front());
  VulkanCode code;
  GlobalOffsets globals = layOutGlobals(kernels, code.globals);
  code.messagesOffset = globals[kMessageArray] =
      llvm::alignTo(code.globals.size(), kGlobalAlignment);
  code.messages = Messages::extract(kernels, nullptr);
  prepareSubgroupOps(kernels, target, options.emulateSubgroups);
  prepareArithmetic(kernels);

  auto b = ImplicitLocOpBuilder::atBlockEnd(kernels.getLoc(), holder->getBody());
  auto module = spirv::ModuleOp::create(b, spirv::AddressingModel::PhysicalStorageBuffer64,
                                        spirv::MemoryModel::GLSL450);
  b.setInsertionPointToStart(module.getBody());
  auto addresses = spirv::StructType::get({b.getI64Type(), b.getI64Type()}, {0, 8});
  auto pushConstants = spirv::GlobalVariableOp::create(
      b, spirv::PointerType::get(addresses, spirv::StorageClass::PushConstant), "heddle.addresses",
      FlatSymbolRefAttr());
  for (auto kernel : kernels.getOps<gpu::GPUFuncOp>())
    if (kernel.isKernel()) {
      Scalarizer scalarizer(module, pushConstants, globals);
      addEntryPoint(scalarizer.build(kernel), *promisedSize(kernel, "known_block_size"));
      code.sharedBytes = std::max(code.sharedBytes, scalarizer.sharedBytes());
    }
  convertArithmetic(module);
  widenSignedArithmetic(module, pushConstants);

  SetVector<Capability> capabilities = neededCapabilities(module);
  SmallVector<spirv::Extension> extensions = {spirv::Extension::SPV_KHR_physical_storage_buffer};
  if (capabilities.contains(Capability::StorageBuffer8BitAccess))
    extensions.push_back(spirv::Extension::SPV_KHR_8bit_storage);
  module.setVceTripleAttr(
      spirv::VerCapExtAttr::get(kVersion, capabilities.getArrayRef(), extensions, context));
  for (Capability capability : capabilities)
    code.capabilities.push_back(spirv::stringifyCapability(capability).str());

  DiagnosticCollector diagnostics(context, Code::Unsupported);
  SmallVector<uint32_t> words;
  diagnostics.require(spirv::serialize(module, words));
  code.words.assign(words.begin(), words.end());
  return code;
}

} // namespace heddle
