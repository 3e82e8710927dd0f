#include "devices/cpu/CpuModule.h"

#include "backends/llvm/Lowering.h"
#include "devices/cpu/compile/Compiler.h"
#include "devices/cpu/runtime/Grid.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "support/Text.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

Coordinates narrow(const Extent3 &extent) {
  return {int32_t(extent[0]), int32_t(extent[1]), int32_t(extent[2])};
}

size_t staticSharedBytes(const Program &program) {
  size_t bytes = 0;
  for (ByteRange variable : program.sharedVariables)
    bytes += variable.end - variable.begin;
  return bytes;
}

class CpuKernel : public Kernel {
public:
  CpuKernel(FunctionOpInterface function, DeviceState &device, GlobalAddresses &globals)
      : function(function), device(device), globals(globals) {}

  void launch(const Launch &launch, void **arguments) override {
    requireWithinLimits(launch, 0);
    const Program &program = programFor(narrow(launch.block));
    requireWithinLimits(launch, staticSharedBytes(program));
    Job job{program,
            narrow(launch.grid),
            narrow(launch.block),
            narrow(launch.cluster),
            size_t(launch.dynamicSharedBytes),
            arguments};
    runGrid(job, {});
  }

  KernelResources resources() const override {
    return {.sharedBytes = variants.empty()
                               ? 0
                               : int64_t(staticSharedBytes(variants.begin()->second->program))};
  }

private:
  void requireWithinLimits(const Launch &launch, int64_t staticBytes) const {
    if (auto violation = checkLaunch(device.target, {launch.grid, launch.block, launch.cluster,
                                                     staticBytes + launch.dynamicSharedBytes}))
      throw Error(violation->code, violation->message, launch.site);
  }

  const Program &programFor(const Coordinates &block) {
    CompileOptions options{device.target, device.sanitize, device.profile};
    auto found = variants.find(options.loopOver);
    if (found == variants.end())
      found = variants.emplace(options.loopOver, compileKernel(function, options, globals)).first;
    return found->second->program;
  }

  FunctionOpInterface function;
  DeviceState &device;
  GlobalAddresses &globals;
  /// By the block size that they are for, if they are for only one.
  std::map<std::optional<Coordinates>, std::unique_ptr<CompiledKernel>> variants;
};

class CpuModule : public KernelModule {
public:
  CpuModule(gpu::GPUModuleOp source, DeviceState &device)
      : holder(cloneKernels(source)), device(device) {}

  Kernel &kernel(std::string_view name) override {
    Operation *source = &holder->getBody()->front();
    auto function =
        dyn_cast_if_present<FunctionOpInterface>(SymbolTable::lookupSymbolIn(source, name));
    if (!function || function.isExternal())
      throw Error(Code::UnknownName, concat("there is no kernel '", name, "' in this module"),
                  sourceRange(source->getLoc()));
    return kernels.try_emplace(function, function, device, globals).first->second;
  }

private:
  OwningOpRef<ModuleOp> holder;
  DeviceState &device;
  GlobalAddresses globals;
  std::map<Operation *, CpuKernel> kernels;
};

} // namespace

std::unique_ptr<KernelModule> loadModule(gpu::GPUModuleOp kernels, DeviceState &device) {
  return std::make_unique<CpuModule>(kernels, device);
}

} // namespace heddle::cpu
