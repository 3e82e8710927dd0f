#include "backends/Emit.h"

#include "backends/amd/Amd.h"
#include "backends/nvidia/Nvidia.h"
#include "backends/vulkan/Vulkan.h"
#include "backends/xe/Xe.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "lowering/Pipeline.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

const char *formatName(EmitFormat format) {
  constexpr std::array names = {"tiles", "threads", "llvm",  "ptx",
                                "cubin", "isa",     "hsaco", "spirv"};
  return names.at(size_t(format));
}

std::vector<EmitFormat> formatsOf(TargetKind kind) {
  using enum EmitFormat;
  switch (kind) {
  case TargetKind::Nvidia:
    return {Tiles, Threads, Llvm, Ptx, Cubin};
  case TargetKind::Amd:
    return {Tiles, Threads, Llvm, Isa, Hsaco};
  case TargetKind::Vulkan:
    return {Tiles, Threads, Spirv};
  case TargetKind::Xe:
    return {Tiles, Threads, Llvm, Spirv};
  }
  llvm_unreachable("unknown kind of target");
}

/// One file holds one module, so all go into the first. A name that is taken gets its module's
/// name as a prefix.
gpu::GPUModuleOp mergeKernels(ModuleOp program) {
  auto modules = llvm::to_vector(program.getOps<gpu::GPUModuleOp>());
  if (modules.empty())
    throw Error(Code::Argument, "the program has no kernel to compile");
  SymbolTable merged(modules.front());
  for (gpu::GPUModuleOp module : llvm::drop_begin(modules)) {
    SymbolTable own(module);
    for (auto symbol : module.getOps<SymbolOpInterface>()) {
      std::string name = symbol.getName().str();
      if (!merged.lookup(name) || (isa<FunctionOpInterface>(*symbol) && symbol.isDeclaration()))
        continue;
      while (merged.lookup(name) || own.lookup(name))
        name = concat(module.getName().str(), "_", name);
      (void)own.rename(symbol, name);
    }
    for (auto symbol : llvm::make_early_inc_range(module.getOps<SymbolOpInterface>())) {
      if (merged.lookup(symbol.getName()))
        continue;
      symbol->remove();
      merged.insert(symbol);
    }
  }
  return modules.front();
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
  auto reserved = kernel->getAttrOfType<IntegerAttr>(reservedSharedBytesAttr);
  kernel->setAttr(reservedSharedBytesAttr, Builder(kernel).getI64IntegerAttr(
                                               dynamicBytes + (reserved ? reserved.getInt() : 0)));
}

std::string emitKernels(gpu::GPUModuleOp kernels, const Target &target, EmitFormat format,
                        bool keepLines) {
  if (target.isNvidia()) {
    GpuCode code = compileForNvidia(kernels, target, keepLines && format == EmitFormat::Ptx);
    return format == EmitFormat::Llvm  ? code.llvmText()
           : format == EmitFormat::Ptx ? ptxOf(code)
                                       : assembleCubin(ptxOf(code), target.name);
  }
  if (target.isAmd()) {
    GpuCode code = compileForAmd(kernels, target, keepLines && format == EmitFormat::Isa).code;
    return format == EmitFormat::Llvm  ? code.llvmText()
           : format == EmitFormat::Isa ? code.assembly()
                                       : linkHsaco(code.object());
  }
  if (target.kind == TargetKind::Xe) {
    GpuCode code = compileForXe(kernels, target);
    return format == EmitFormat::Llvm ? code.llvmText() : code.object();
  }
  std::vector<uint32_t> words = compileForVulkan(kernels, target).words;
  return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)};
}

} // namespace

std::string emit(ModuleOp program, const Target &target, EmitFormat format,
                 const EmitOptions &options) {
  std::vector<EmitFormat> formats = formatsOf(target.kind);
  if (!llvm::is_contained(formats, format))
    throw Error(Code::Argument,
                concat("target ", target.name, " compiles to ",
                       heddle::join(llvm::map_range(formats, formatName), ", "), ", but not to ",
                       formatName(format), "; choose another --target"));
  Diagnostics warnings =
      lower(program, target, format == EmitFormat::Tiles ? Level::Tiles : Level::Threads);
  if (options.warnings)
    *options.warnings = std::move(warnings);
  if (format == EmitFormat::Tiles || format == EmitFormat::Threads)
    return StringRef(llvm::formatv("{0}", *program).str()).rtrim().str() + "\n";
  if (target.kind == TargetKind::Vulkan)
    for (auto module : program.getOps<gpu::GPUModuleOp>())
      for (auto kernel : module.getOps<gpu::GPUFuncOp>())
        if (kernel.isKernel())
          fixLaunchShape(program, kernel);
  return emitKernels(mergeKernels(program), target, format, options.lineMarkers);
}

} // namespace heddle
