#include "devices/cpu/CpuModule.h"

#include "backends/llvm/Lowering.h"
#include "devices/cpu/compile/Compiler.h"
#include "devices/cpu/profiler/Profiler.h"
#include "devices/cpu/runtime/Grid.h"
#include "devices/cpu/sanitizer/Sanitizer.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "support/Text.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// A kernel that is launched with more block sizes than this is not compiled for each.
constexpr size_t mostBlockSizes = 8;

Coordinates narrow(const Extent3 &extent) {
  return {int32_t(extent[0]), int32_t(extent[1]), int32_t(extent[2])};
}

class CpuKernel : public Kernel {
public:
  CpuKernel(FunctionOpInterface function, DeviceState &device, GlobalAddresses &globals)
      : function(function), device(device), globals(globals) {}

  void launch(const Launch &launch, void **arguments) override {
    requireWithinLimits(launch);
    const Program &program = programFor(narrow(launch.block));
    requireWithinLimits(launch);
    Job job{program,
            narrow(launch.grid),
            narrow(launch.block),
            narrow(launch.cluster),
            size_t(launch.dynamicSharedBytes),
            arguments};

    std::optional<Sanitizer> sanitizer;
    std::optional<Profiler> profiler;
    if (device.sanitize)
      sanitizer.emplace(device.allocations);
    if (device.profile)
      profiler.emplace(job, device.target);
    auto observe = [&](Cluster &cluster) {
      if (sanitizer)
        sanitizer->observe(cluster);
      if (profiler)
        profiler->observe(cluster);
    };
    Diagnostics failure;
    try {
      runGrid(job, {observe, /*oneCore=*/device.sanitize});
    } catch (const Error &error) {
      failure = error.diagnostics();
    }

    if (sanitizer) {
      for (Diagnostic &finding : sanitizer->findings())
        addFinding(std::move(finding));
      device.writes.add(job, std::move(*sanitizer));
    }
    if (!failure.empty()) {
      // What was found on the way often explains the failure.
      llvm::append_range(device.findings, failure);
      throw Error(std::exchange(device.findings, {}));
    }
    if (profiler)
      profiler->addTo(device.profiles);
  }

  KernelResources resources() const override { return {.sharedBytes = staticSharedBytes}; }

private:
  void requireWithinLimits(const Launch &launch) const {
    if (auto violation =
            checkLaunch(device.target, {launch.grid, launch.block, launch.cluster,
                                        staticSharedBytes + launch.dynamicSharedBytes}))
      throw Error(violation->code, violation->message, launch.site);
  }

  /// Unless an earlier launch has found the same at the same places.
  void addFinding(Diagnostic finding) {
    auto other = [](const Diagnostic &of) {
      return of.notes.empty() ? SourceRange() : of.notes.front().range;
    };
    if (llvm::none_of(device.findings, [&](const Diagnostic &known) {
          return known.code == finding.code && known.range == finding.range &&
                 other(known) == other(finding);
        }))
      device.findings.push_back(std::move(finding));
  }

  const Program &programFor(const Coordinates &block) {
    if (auto found = forBlockSize.find(block); found != forBlockSize.end())
      return found->second->program;
    if (forAnyBlock)
      return forAnyBlock->program;
    CompileOptions options{device.target, device.sanitize, device.profile};
    if (!device.sanitize && !device.profile && forBlockSize.size() < mostBlockSizes)
      options.loopOver = block;
    std::unique_ptr<CompiledKernel> compiled = compileKernel(function, options, globals);
    const Program &program = compiled->program;
    (program.runsWholeBlock ? forBlockSize[block] : forAnyBlock) = std::move(compiled);
    staticSharedBytes = program.staticSharedBytes();
    return program;
  }

  FunctionOpInterface function;
  DeviceState &device;
  GlobalAddresses &globals;
  std::map<Coordinates, std::unique_ptr<CompiledKernel>> forBlockSize;
  std::unique_ptr<CompiledKernel> forAnyBlock;
  /// Known once the kernel is compiled.
  int64_t staticSharedBytes = 0;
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
