#include "devices/cpu/CpuModule.h"

#include "backends/llvm/Lowering.h"
#include "devices/cpu/compile/Compiler.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// A kernel that is launched with more block sizes than this is not compiled for each.
constexpr size_t kMostBlockSizes = 8;

Coordinates narrow(const Extent3 &extent) {
  return {int32_t(extent[0]), int32_t(extent[1]), int32_t(extent[2])};
}

class CpuKernel : public Kernel {
public:
  CpuKernel(FunctionOpInterface function, Launcher &launcher, GlobalAddresses &globals)
      : function(function), launcher(launcher), globals(globals) {}

  ~CpuKernel() override {
    if (forAnyBlock)
      launcher.abandon(forAnyBlock->program);
  }

  void launch(const Launch &launch, void **arguments) override {
    requireWithinLimits(launch);
    const Program &program = programFor(narrow(launch.block));
    requireWithinLimits(launch);
    lastDynamicBytes = launch.dynamicSharedBytes;
    launcher.launch({program, narrow(launch.grid), narrow(launch.block), narrow(launch.cluster),
                     size_t(launch.dynamicSharedBytes), arguments},
                    launch.stream);
  }

  KernelResources resources() const override {
    return {.sharedBytes = staticSharedBytes + lastDynamicBytes};
  }

private:
  void requireWithinLimits(const Launch &launch) const {
    if (auto violation =
            checkLaunch(launcher.target, {launch.grid, launch.block, launch.cluster,
                                          staticSharedBytes + launch.dynamicSharedBytes}))
      throw Error(violation->code, violation->message, launch.site);
  }

  const Program &programFor(const Coordinates &block) {
    if (auto found = forBlockSize.find(block); found != forBlockSize.end())
      return found->second->program;
    if (forAnyBlock)
      return forAnyBlock->program;
    CompileOptions options{launcher.target, launcher.sanitize, launcher.profile, launcher.debug};
    if (!launcher.sanitize && !launcher.profile && !launcher.debug &&
        forBlockSize.size() < kMostBlockSizes)
      options.loopOver = block;
    std::unique_ptr<CompiledKernel> compiled = compileKernel(function, options, globals);
    const Program &program = compiled->program;
    (program.runsWholeBlock ? forBlockSize[block] : forAnyBlock) = std::move(compiled);
    staticSharedBytes = program.staticSharedBytes();
    return program;
  }

  FunctionOpInterface function;
  Launcher &launcher;
  GlobalAddresses &globals;
  std::map<Coordinates, std::unique_ptr<CompiledKernel>> forBlockSize;
  std::unique_ptr<CompiledKernel> forAnyBlock;
  /// Known once the kernel is compiled.
  int64_t staticSharedBytes = 0;
  int64_t lastDynamicBytes = 0;
};

class CpuModule : public KernelModule {
public:
  CpuModule(gpu::GPUModuleOp source, Launcher &launcher)
      : holder(cloneKernels(source)), launcher(launcher) {}

  Kernel &kernel(std::string_view name) override {
    Operation *source = &holder->getBody()->front();
    auto function =
        dyn_cast_if_present<FunctionOpInterface>(SymbolTable::lookupSymbolIn(source, name));
    if (!function || function.isExternal())
      throw Error(Code::UnknownName, concat("there is no kernel '", name, "' in this module"),
                  sourceRange(source->getLoc()));
    return kernels.try_emplace(function, function, launcher, globals).first->second;
  }

private:
  OwningOpRef<ModuleOp> holder;
  Launcher &launcher;
  GlobalAddresses globals;
  std::map<Operation *, CpuKernel> kernels;
};

} // namespace

std::unique_ptr<KernelModule> loadModule(gpu::GPUModuleOp kernels, Launcher &launcher) {
  return std::make_unique<CpuModule>(kernels, launcher);
}

} // namespace heddle::cpu
