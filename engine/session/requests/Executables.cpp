#include "session/requests/Executables.h"

#include "analysis/Document.h"
#include "devices/host/KernelSummary.h"
#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/iree/Config.h"
#include "hardware/Target.h"
#include "lowering/Pipeline.h"
#include "lowering/host/Variables.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tile/passes/LaunchSizes.h"
#include "session/DiskCache.h"
#include "session/Results.h"
#include "session/requests/Devices.h"
#include "session/requests/Programs.h"
#include "session/requests/Residents.h"
#include "session/worker/Handler.h"
#include "strings/Text.h"

#include <list>

using namespace mlir;

namespace heddle {
namespace {

constexpr size_t kKeptExecutables = 16;

struct Entry {
  /// What it was compiled from, and for.
  Json key;
  Device *device;
  std::shared_ptr<MLIRContext> context;
  /// Null for a kernel that is compiled only once its launch is known.
  std::unique_ptr<Executable> executable;
  /// The executable's own.
  ModuleOp lowered;
  /// Of the lowering, until they have been reported.
  Json warnings;
  /// Such as "auto".
  std::string deviceAsNamed;
  SourceRange site;
};

/// The most recently used first. Never destroyed, like their devices.
auto &entries = *new std::list<std::shared_ptr<Entry>>;

/// Checks run on the CPU device, which then plays the target of the selected one.
Device &deviceFor(const Json &request, ModuleOp module) {
  DeviceOptions options{&chooseTarget(request, module), request.at("sanitize"),
                        request.at("profile")};
  bool isChecked = options.sanitize || options.profile;
  if (isChecked && request.at("target") != "")
    return sharedDevice("cpu", options);
  Device &selected = selectedDevice(request);
  if (selected.name() == "cpu")
    return sharedDevice("cpu", options);
  options.target = &selected.target();
  return isChecked ? sharedDevice("cpu", options) : selected;
}

/// Drops the functions and kernel modules that `entry` cannot reach. They would take time to
/// compile, and one that this device cannot run would stand in the way of all the others. So would
/// a tile kernel that no launch gives its sizes.
void keepOnlyReachable(ModuleOp module, Operation &entry) {
  auto isOptional = [](Operation &op) { return isa<FunctionOpInterface, gpu::GPUModuleOp>(op); };
  tensors::rememberOwnKernels(module);
  SmallVector<Operation *> roots;
  for (Operation &op : *module.getBody())
    if (op.isAncestor(&entry) || !isOptional(op))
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
void requireNoStaticErrors(const Json &request, const Target &target) {
  constexpr Code kSeenWhenRunning[] = {
      Code::Race,         Code::OutOfBounds, Code::Uninitialized,
      Code::AsyncHazard,  Code::Deadlock,    Code::DivergentBarrier,
      Code::UseAfterFree, Code::Misaligned,  Code::AddressSpace};
  if (!request.at("program").contains("file"))
    return;
  Diagnostics errors = checkStatically(
      request.at("program"), {.target = &target, .overrideTarget = true, .compilesTiles = false});
  std::erase_if(errors, [&](const Diagnostic &found) {
    return found.severity != Severity::Error || llvm::is_contained(kSeenWhenRunning, found.code);
  });
  if (!errors.empty())
    throw Error(errors);
}

/// Empty if the text does not say everything: it leaves out the contents of resources.
std::string printAsKey(Operation *op, bool withLocations) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream,
            OpPrintingFlags().printGenericOpForm().useLocalScope().enableDebugInfo(withLocations));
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
    return cached(folder, {"image", device.target().name, text}, compile).get<std::string>();
  };
}

/// An edit to a kernel leaves its host code as it was. That is for this machine's processor, so it
/// is not kept on disk.
HostObject compileOrRecall(ModuleOp host, ArrayRef<std::string> entries) {
  std::string text = printAsKey(host, /*withLocations=*/false);
  if (text.empty())
    return compileHostCode(host, entries);
  Json object = cached("", {"host", entries.vec(), text}, [&]() -> Json {
    auto [bytes, slots] = compileHostCode(host, entries);
    return {{"bytes", bytes}, {"slots", slots}};
  });
  return {object.at("bytes"), object.at("slots")};
}

Entry compile(const Json &request, Json key) {
  std::string name = request.at("name"), folder = request.at("cacheFolder");
  Program program = loadProgram(request.at("program"));
  Operation &function = findSymbol(*program.module, name);
  Device &device = deviceFor(request, *program.module);
  Entry entry{std::move(key), &device, program.context};
  entry.site = sourceRange(function.getLoc());
  Activity activity(concat("the compilation of '", name, "'"), entry.site);
  entry.deviceAsNamed = request.at("device");
  keepImages(device, folder);
  const Json &teams = request.at("teams");
  if (auto kernel = dyn_cast<gpu::GPUFuncOp>(function); kernel && tile::needsLaunchSizes(kernel)) {
    if (teams.is_null())
      return entry;
    tile::giveLaunchSizes(kernel, teams.at("block"), teams.at("cluster"));
  }

  // The caller's own variants are code, which may not be there later, and which no key can stand
  // for.
  bool hasOwnCode = !callerExtensions().is_null(), isLowered = false;
  auto lowerNow = [&]() -> Json {
    requireNoStaticErrors(request, device.target());
    keepOnlyReachable(*program.module, function);
    Diagnostics warnings;
    if (markVariables(*program.module)) {
      warnings = lower(*program.module, device.target(), Level::Tiles);
      passVariablesToKernels(*program.module);
    }
    for (Diagnostic &warning : hasOwnCode ? lower(*program.module, device.target(), Level::Threads)
                                          : lowerForRunning(*program.module, device.target()))
      if (llvm::none_of(warnings,
                        [&](const Diagnostic &old) { return Json(old) == Json(warning); }))
        warnings.push_back(std::move(warning));
    isLowered = true;
    return {{"text", printStored(*program.module)}, {"warnings", warnings}};
  };
  Json lowered =
      hasOwnCode
          ? lowerNow()
          : cached(folder, {"lowered", device.target().name, request.at("program"), name, teams},
                   lowerNow);
  if (!isLowered)
    program.module = parseStored(*program.context, lowered.at("text"));
  entry.warnings = std::move(lowered.at("warnings"));
  entry.lowered = *program.module;
  entry.executable =
      loadExecutable(std::move(program.module), device,
                     PartMakers::inThisProcess(device.target(), compileOrRecall), Resident::heap());
  // A GPU's kernels wait for the first call, which may load them in the caller instead.
  entry.executable->prepare(name, /*withKernels=*/device.sharesHostMemory());
  return entry;
}

Entry &entryFor(const Json &request) {
  Resident::release(request);
  Json key = Json::array({callerExtensions()});
  for (const char *field : {"target", "sanitize", "profile", "program", "name", "teams"})
    key.push_back(request.at(field));
  auto found = llvm::find_if(entries, [&](const auto &entry) {
    return (request.at("device") == entry->deviceAsNamed ||
            request.at("device") == entry->device->name()) &&
           entry->key == key;
  });
  if (found != entries.end())
    entries.splice(entries.begin(), entries, found);
  else
    entries.push_front(std::make_shared<Entry>(compile(request, std::move(key))));
  if (entries.size() > kKeptExecutables)
    entries.pop_back();
  return *entries.front();
}

const RequestHandler prepare("prepare", [](const Json &request) -> Json {
  Entry &entry = entryFor(request);
  if (!entry.executable)
    return {{"isKernel", true}, {"site", entry.site}, {"needsTeams", true}};
  std::string name = request.at("name");
  const Signature &signature = entry.executable->signature(name);
  return {{"isKernel", signature.isKernel},
          {"site", signature.site},
          {"parameters", signature.parameters},
          {"variables", entry.executable->variables(name)},
          {"diagnostics", std::exchange(entry.warnings, Json::array())}};
});

// The rest serve InCaller.
const RequestHandler outline("outline", [](const Json &request) -> Json {
  Entry &entry = entryFor(request);
  return {{"text", printStored(*withoutKernelBodies(entry.lowered))},
          {"target", entry.device->target().name}};
});

const RequestHandler host("host", [](const Json &request) -> Json {
  const HostCode &code =
      entryFor(request).executable->hostCode(request.at("name").get<std::string>());
  return {{"text", printStored(*code.prepared)},
          {"bytes", code.object.bytes},
          {"slots", code.object.slots}};
});

gpu::GPUModuleOp kernelsIn(ModuleOp program, const Json &request) {
  return program.lookupSymbol<gpu::GPUModuleOp>(request.at("kernels").get<std::string>());
}

const RequestHandler finished("finished", [](const Json &request) -> Json {
  Entry &entry = entryFor(request);
  return printStored(*withoutKernelBodies(
      *finishLowering(kernelsIn(entry.lowered, request), entry.device->target())));
});

const RequestHandler image("image", [](const Json &request) -> Json {
  Entry &entry = entryFor(request);
  gpu::GPUModuleOp kernels = kernelsIn(entry.lowered, request);
  if (!isUnfinished(kernels))
    return entry.device->imageSource(kernels);
  return entry.device->imageSource(
      kernelsIn(*finishLowering(kernels, entry.device->target()), request));
});

} // namespace

Compiled compiledFor(const Json &request) {
  Entry &entry = entryFor(request);
  return {*entry.device, *entry.executable, entries.front()};
}

} // namespace heddle
