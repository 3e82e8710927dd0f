#include "devices/cpu/CpuModule.h"

#include "backends/llvm/Lowering.h"
#include "devices/cpu/compile/Compiler.h"
#include "devices/cpu/runtime/Grid.h"
#include "devices/cpu/sanitizer/Sanitizer.h"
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
    std::optional<Sanitizer> sanitizer;
    if (device.sanitize) {
      checkPromises(launch);
      sanitizer.emplace(device.allocations);
    }
    auto observe = [&](Cluster &cluster) {
      if (sanitizer)
        sanitizer->observe(cluster);
    };
    std::optional<Error> failure;
    try {
      runGrid(job, {observe, /*oneCore=*/device.sanitize});
    } catch (const Error &error) {
      failure = error;
    }
    for (Diagnostic &finding : sanitizer ? sanitizer->findings() : Diagnostics())
      addFinding(std::move(finding));
    if (failure) {
      // What was found on the way often explains the failure.
      llvm::append_range(device.findings, failure->diagnostics());
      throw Error(std::exchange(device.findings, {}));
    }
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

  void checkPromises(const Launch &launch) {
    std::pair<const char *, Extent3> promises[] = {{"known_block_size", launch.block},
                                                   {"known_grid_size", launch.grid},
                                                   {"known_cluster_size", launch.cluster}};
    for (auto [name, actual] : promises)
      for (const std::string &spelling : {std::string(name), concat("gpu.", name)}) {
        auto promised = function->getAttrOfType<DenseI32ArrayAttr>(spelling);
        if (promised && !llvm::equal(promised.asArrayRef(), actual))
          addFinding({.code = Code::BrokenPromise,
                      .message = concat("kernel '", function.getName().str(), "' has a ", name,
                                        " of (", heddle::join(promised.asArrayRef(), ", "),
                                        "), but is launched with ", toText(narrow(actual))),
                      .range = sourceRange(function.getLoc()),
                      .notes = {{"it is launched here", launch.site}}});
      }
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
