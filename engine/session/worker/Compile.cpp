#include "session/worker/Compile.h"

#include "analysis/Document.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/iree/Config.h"
#include "dialects/triton/Triton.h"
#include "lowering/Pipeline.h"
#include "lowering/host/Variables.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tile/passes/LaunchSizes.h"
#include "lowering/triton/ToTiles.h"
#include "session/worker/Activity.h"
#include "session/worker/Definitions.h"
#include "session/worker/Devices.h"
#include "session/worker/DiskCache.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"
#include "session/worker/Residents.h"
#include "source/Parse.h"
#include "strings/Text.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace std::string_literals;

namespace heddle {
namespace {

/// Checks run on the CPU device, which then plays the target of the selected one.
Device &deviceFor(const request::FunctionId &id, const LoadedProgram &program) {
  DeviceOptions options{&program.target(), id.sanitize, id.profile, id.debug};
  bool isChecked = options.sanitize || options.profile || options.debug;
  if (isChecked && !settings().target.empty())
    return sharedDevice("cpu", options);
  Device &selected = selectedDevice(id.device);
  if (selected.name() == "cpu")
    return sharedDevice("cpu", options);
  options.target = &selected.target();
  return isChecked ? sharedDevice("cpu", options) : selected;
}

/// Drops the functions and kernel modules that `entry` cannot reach. They would take time to
/// compile, and one that this device cannot run would stand in the way of all the others. So would
/// a tile kernel that no launch gives its sizes.
void keepOnlyReachable(ModuleOp module, Operation &entry) {
  tensors::rememberOwnKernels(module);
  SmallVector<Operation *> roots;
  for (Operation &op : *module.getBody())
    if (op.isAncestor(&entry) || !isNeededOnlyByUsers(op))
      roots.push_back(&op);
  SetVector<Operation *> reached = reachableFrom(roots, module, [](Operation *op) {
    SymbolNames names = symbolsNamedBy(op);
    if (auto ukernel = iree::ukernelOf(op))
      names.push_back(StringAttr::get(op->getContext(), ukernel->name));
    return names;
  });
  for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
    if (!reached.contains(&op))
      op.erase();

  DenseSet<Operation *> launched{&entry};
  module.walk([&](Operation *op) {
    op->getAttrDictionary().walk<WalkOrder::PreOrder>([&](SymbolRefAttr name) {
      launched.insert(SymbolTable::lookupNearestSymbolFrom(op, name));
      launched.insert(module.lookupSymbol(name));
      return WalkResult::skip();
    });
  });
  for (auto kernels : module.getOps<gpu::GPUModuleOp>())
    for (auto kernel : llvm::make_early_inc_range(kernels.getOps<gpu::GPUFuncOp>()))
      if (!launched.contains(kernel) && tile::needsLaunchSizes(kernel))
        kernel.erase();
}

/// Only text as the user wrote it can be checked. Faults that a run would show are left to the
/// run: it may never reach them, and the sanitizer names the threads and the elements.
void requireNoStaticErrors(const Program &program, const Target &target) {
  constexpr Code kSeenWhenRunning[] = {
      Code::Race,         Code::OutOfBounds, Code::Uninitialized,
      Code::AsyncHazard,  Code::Deadlock,    Code::DivergentBarrier,
      Code::UseAfterFree, Code::Misaligned,  Code::AddressSpace};
  if (program.file.empty())
    return;
  Diagnostics errors =
      checkStatically(*textsOf(program)[0], program.file,
                      {.target = &target, .overrideTarget = true, .compilesTiles = false});
  std::erase_if(errors, [&](const Diagnostic &found) {
    return found.severity != Severity::Error || llvm::is_contained(kSeenWhenRunning, found.code);
  });
  if (!errors.empty())
    throw Error(errors);
}

/// Empty if the text does not say everything: it leaves out the contents of resources.
std::string printAsKey(Operation *op, bool withLocations) {
  std::string text = textOf(op, withLocations);
  return text.find("dense_resource") == std::string::npos ? text : "";
}

/// The CPU device has no images. A kernel's is kept for as long as that kernel stays the same.
void keepImages(Device &device, const std::string &folder) {
  device.imageSource = [&device, folder](gpu::GPUModuleOp kernels) {
    // Only the messages of assertions depend on locations, and an edit elsewhere moves them all.
    std::string text = printAsKey(kernels, holdsAny<cf::AssertOp>(kernels));
    auto compile = [&] {
      Activity activity("the back end for " + device.target().name, sourceRange(kernels.getLoc()));
      return device.compile(kernels);
    };
    if (text.empty())
      return compile();
    return cached(folder, std::tuple("image"s, device.target().name, text), compile);
  };
}

/// An edit to a kernel leaves its host code as it was. That is for this machine's processor, so it
/// is not kept on disk.
HostObject compileOrRecall(ModuleOp host, ArrayRef<std::string> entries) {
  std::string text = printAsKey(host, /*withLocations=*/false);
  if (text.empty())
    return compileHostCode(host, entries);
  return cached("", std::tuple("host"s, entries.vec(), text),
                [&] { return compileHostCode(host, entries); });
}

/// Returns the warnings.
Diagnostics lowerFunction(ModuleOp module, Operation &function, const Target &target) {
  keepOnlyReachable(module, function);
  Diagnostics warnings;
  if (markVariables(module)) {
    warnings = lower(module, target, Level::Tiles);
    passVariablesToKernels(module);
  }
  // The caller's own variants may be gone by the time that an unfinished kernel is needed.
  for (Diagnostic &warning : settings().variants.empty() ? lowerForRunning(module, target)
                                                         : lower(module, target, Level::Threads))
    if (!llvm::is_contained(warnings, warning))
      warnings.push_back(std::move(warning));
  return warnings;
}

} // namespace

Compiled compileFunction(const request::FunctionId &id) {
  LoadedProgram program = loadProgram(id.program);
  Operation *found = &findSymbol(*program.module, id.name);
  Compiled compiled{deviceFor(id, program), program.context, sourceRange(found->getLoc())};
  const Target &target = compiled.device.target();
  Activity activity(concat("the compilation of '", id.name, "'"), compiled.site);
  if (isa<tt::FuncOp>(found)) {
    keepOnlyReachable(*program.module, *found);
    DiagnosticCollector diagnostics(program.context.get(), Code::Unsupported);
    diagnostics.require(tt::translateToTiles(*program.module, target,
                                             {id.sanitize, /*waitsForLaunch=*/true, id.debug}));
    found = &findSymbol(*program.module, id.name);
  }
  Operation &function = *found;
  keepImages(compiled.device, settings().cacheFolder);
  if (auto kernel = dyn_cast<gpu::GPUFuncOp>(function); kernel && tile::needsLaunchSizes(kernel)) {
    if (!id.teams)
      return compiled;
    tile::giveLaunchSizes(kernel, id.teams->first, id.teams->second);
  }

  bool isLowered = false, isObserved = id.sanitize || id.profile || id.debug;
  auto lowerNow = [&] {
    requireNoStaticErrors(id.program, target);
    if (isObserved)
      (*program.module)
          ->setAttr(tensors::kKeepKernelsApartAttr, UnitAttr::get(program.context.get()));
    if (id.debug) {
      keepOnlyReachable(*program.module, function);
      compiled.subject = observe::insertProbes(*program.module, target);
    }
    Diagnostics warnings = lowerFunction(*program.module, function, target);
    isLowered = true;
    return std::pair(printStored(*program.module), warnings);
  };
  // No key can stand for the code of the caller's own variants, and a debugger needs more.
  std::tuple key("lowered"s, target.name, id.program, id.name, id.teams, id.sanitize, id.profile);
  auto [text, warnings] = settings().variants.empty() && !id.debug
                              ? cached(settings().cacheFolder, key, lowerNow)
                              : lowerNow();
  if (!isLowered)
    program.module = parseStored(*program.context, text);
  compiled.warnings = std::move(warnings);
  compiled.lowered = *program.module;
  compiled.executable =
      loadExecutable(std::move(program.module), compiled.device,
                     PartMakers::inThisProcess(target, compileOrRecall), Resident::heap());
  // A GPU's kernels wait for the first call, which may load them in the caller instead.
  compiled.executable->prepare(id.name, /*withKernels=*/compiled.device.sharesHostMemory());
  return compiled;
}

} // namespace heddle
