// Compiling a function, and handing its parts to a caller that runs it itself.
#include "devices/host/KernelSummary.h"
#include "lowering/Pipeline.h"
#include "session/worker/Executables.h"
#include "session/worker/Handler.h"
#include "source/Parse.h"

using namespace mlir;

namespace heddle {
namespace {

const Handler prepare([](const request::Prepare &request) -> request::Prepare::Reply {
  std::shared_ptr<Compiled> compiled = compiledFor(request.function);
  if (!compiled->executable)
    return {.signature = {.isKernel = true, .site = compiled->site}, .needsTeams = true};
  warn(std::exchange(compiled->warnings, {}));
  const std::string &name = request.function.name;
  return {compiled->executable->signature(name), compiled->executable->variables(name)};
});

const Handler outline([](const request::Outline &request) -> request::Outline::Reply {
  std::shared_ptr<Compiled> compiled = compiledFor(request.function);
  return {printStored(*withoutKernelBodies(compiled->lowered)), compiled->device.target().name};
});

const Handler host([](const request::CompileHost &request) -> request::CompileHost::Reply {
  const HostCode &code = compiledFor(request.function)->executable->hostCode(request.function.name);
  return {printStored(*code.prepared), code.object.bytes, code.object.slots};
});

const Handler finish([](const request::FinishKernels &request) {
  std::shared_ptr<Compiled> compiled = compiledFor(request.function);
  auto kernels = compiled->lowered.lookupSymbol<gpu::GPUModuleOp>(request.kernels);
  return printStored(*withoutKernelBodies(*finishLowering(kernels, compiled->device.target())));
});

const Handler image([](const request::CompileKernels &request) {
  std::shared_ptr<Compiled> compiled = compiledFor(request.function);
  Device &device = compiled->device;
  auto kernels = compiled->lowered.lookupSymbol<gpu::GPUModuleOp>(request.kernels);
  if (!isUnfinished(kernels))
    return device.imageSource(kernels);
  return device.imageSource(
      finishLowering(kernels, device.target())->lookupSymbol<gpu::GPUModuleOp>(request.kernels));
});

} // namespace
} // namespace heddle
