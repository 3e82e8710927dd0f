#include "backends/Emit.h"

#include "backends/amd/Amd.h"
#include "backends/nvidia/Nvidia.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "lowering/Pipeline.h"
#include "support/Text.h"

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

std::string emitKernels(gpu::GPUModuleOp kernels, const Target &target, EmitFormat format,
                        bool keepLines) {
  if (target.isNvidia()) {
    GpuCode code = compileForNvidia(kernels, target, keepLines && format == EmitFormat::Ptx);
    return format == EmitFormat::Llvm  ? code.llvmText()
           : format == EmitFormat::Ptx ? code.assembly()
                                       : assembleCubin(code.assembly(), target);
  }
  if (target.isAmd()) {
    GpuCode code = compileForAmd(kernels, target, keepLines && format == EmitFormat::Isa).code;
    return format == EmitFormat::Llvm  ? code.llvmText()
           : format == EmitFormat::Isa ? code.assembly()
                                       : linkHsaco(code.object());
  }
  throw Error(Code::Unsupported, "there is no back end for target " + target.name);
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
  lower(program, target, format == EmitFormat::Tiles ? Level::Tiles : Level::Threads);
  if (format == EmitFormat::Tiles || format == EmitFormat::Threads)
    return StringRef(llvm::formatv("{0}", *program).str()).rtrim().str() + "\n";
  return emitKernels(mergeKernels(program), target, format, options.lineMarkers);
}

} // namespace heddle
