#include "session/caller/InCaller.h"

#include "devices/Executable.h"
#include "devices/Timing.h"
#include "devices/host/Heap.h"
#include "devices/host/MemrefView.h"
#include "dialects/Context.h"
#include "source/Parse.h"
#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <mutex>

namespace heddle {

struct InCaller::Loaded {
  std::shared_ptr<mlir::MLIRContext> context;
  std::unique_ptr<Device> device;
  std::shared_ptr<Heap> heap = std::make_shared<Heap>();
  /// Of the variables that only kernels touch, each with the stamp of the value that it has.
  std::map<std::string, std::pair<std::shared_ptr<void>, uint64_t>> deviceCopies;
  std::unique_ptr<Executable> executable;
  const Signature *signature = nullptr;
  /// Kept between calls, so that a call allocates nothing for them.
  std::vector<Argument> arguments;
  std::vector<const void *> addresses;
  Caller caller;
  bool hasRun = false, wasCaptured = false;
};

/// The code of destroyed functions. Unloading it waits for the GPU, which would spoil a capture,
/// and a garbage collector may destroy a function at any time. So that is put off until other code
/// is first run there. What a graph has captured stays for ever, since the graph may be replayed.
class InCaller::Retired {
public:
  static void add(std::unique_ptr<Loaded> loaded) {
    std::scoped_lock lock(mutex);
    all.push_back(std::move(loaded));
  }

  static void unloadFrom(const std::string &device) {
    std::scoped_lock lock(mutex);
    std::erase_if(all, [&](const std::unique_ptr<Loaded> &loaded) {
      return !loaded->wasCaptured && loaded->device->name() == device;
    });
  }

private:
  static inline std::mutex mutex;
  /// Never destroyed: the driver may have shut down by then.
  static inline auto &all = *new std::vector<std::unique_ptr<Loaded>>;
};

InCaller::InCaller(Session &session, const request::FunctionId &function)
    : session(session), name(function.name), loaded(std::make_unique<Loaded>()) {
  auto ask = [&session](const auto &request) {
    session.begin();
    return session.run(request);
  };
  if (!session.callerContext)
    session.callerContext = createContext();
  loaded->context = session.callerContext;
  auto parse = std::bind_front(parseStored, std::ref(*session.callerContext));

  request::Outline::Reply outline = ask(request::Outline{function});
  loaded->device = openDevice(function.device, {&findTarget(outline.target)});
  // Kernels are compiled when they are first launched, since some never are.
  loaded->device->imageSource = [=](mlir::gpu::GPUModuleOp kernels) {
    return ask(request::CompileKernels{function, kernels.getName().str()});
  };
  auto hostCode = [=](mlir::ModuleOp, llvm::ArrayRef<std::string>) {
    auto [program, object, slots] = ask(request::CompileHost{function});
    return HostCode{parse(program), {object, slots}};
  };
  auto finishedKernels = [=](mlir::gpu::GPUModuleOp kernels) {
    return parse(ask(request::FinishKernels{function, kernels.getName().str()}));
  };
  loaded->executable = loadExecutable(parse(outline.program), *loaded->device,
                                      {hostCode, finishedKernels}, loaded->heap);
  loaded->signature = &loaded->executable->signature(name);
}

InCaller::~InCaller() { Retired::add(std::move(loaded)); }

void InCaller::bind(GlobalsInUse &globals) {
  Device &device = *loaded->device;
  loaded->heap->roots.clear();
  loaded->executable->bind(name, [&](const Variable &variable) -> void * {
    GlobalValue &value = globals[variable.name];
    if (value.worker)
      throw Error(Code::Unsupported,
                  concat("the global @", variable.name, " holds addresses in the worker, so '",
                         name, "' cannot run in your process, on your own GPU memory"),
                  loaded->signature->site);
    if (!variable.isOnDevice) {
      value.touch();
      std::byte *address = session.write(*value.array);
      if (variable.mayHoldAddresses)
        loaded->heap->roots[address] = variable.bytes;
      return address;
    }
    auto &[memory, stamp] = loaded->deviceCopies[variable.name];
    if (!memory)
      memory = {device.allocate(variable.bytes, Memory::Device),
                [&device](void *address) { ignoringErrors([&] { device.deallocate(address); }); }};
    if (std::exchange(stamp, value.stamp) != value.stamp) {
      device.copy(memory.get(), session.read(*value.array), variable.bytes, nullptr);
      device.synchronize();
    }
    return memory.get();
  });
}

void InCaller::takeBack(GlobalsInUse &globals) {
  for (const Variable &variable : loaded->executable->variables(name)) {
    if (!variable.isOnDevice || !variable.mayBeWritten)
      continue;
    GlobalValue &value = globals[variable.name];
    auto &[memory, stamp] = loaded->deviceCopies.at(variable.name);
    loaded->device->copy(session.write(*value.array), memory.get(), variable.bytes, nullptr);
    loaded->device->synchronize();
    value.touch();
    stamp = value.stamp;
  }
}

auto InCaller::join(const Call &call) {
  const Signature &signature = *loaded->signature;
  loaded->addresses.clear();
  loaded->arguments.resize(call.arguments.size());
  for (auto [given, parameter, argument] :
       llvm::zip(call.arguments, signature.parameters, loaded->arguments)) {
    const auto *array = std::get_if<std::shared_ptr<Array>>(&given);
    if (!array) {
      argument = Scalar{parameter.elementType, *scalarBits(given, parameter.elementType)};
      continue;
    }
    if (parameter.usedOnHost)
      throw Error(Code::AddressSpace,
                  concat("the host code of '", name, "' touches the elements of ",
                         (*array)->description(), ", which is in the memory of a GPU"),
                  signature.site);
    Buffer &buffer = parameter.isBuffer && std::holds_alternative<Buffer>(argument)
                         ? std::get<Buffer>(argument)
                         : argument.emplace<Buffer>();
    buffer.type = parameter.elementType;
    buffer.data = (*array)->borrowed.get();
    loaded->addresses.push_back(buffer.data);
    buffer.shape = (*array)->shape;
    buffer.strides = (*array)->strides;
  }

  Device &device = *loaded->device;
  loaded->caller = {static_cast<Stream>(call.stream), call.allocator, loaded->addresses};
  device.join(&loaded->caller);
  loaded->wasCaptured |= device.isCapturing();
  if (!device.isCapturing() && !std::exchange(loaded->hasRun, true))
    Retired::unloadFrom(device.name());
  return llvm::scope_exit([&device] { device.join(nullptr); });
}

std::vector<CallResult> InCaller::run(const Call &call) {
  if (const auto &shape = call.launch) {
    loaded->executable->launch(name,
                               {shape->grid, shape->block, shape->cluster, shape->sharedBytes,
                                nullptr, loaded->signature->site},
                               loaded->arguments);
    return {};
  }
  std::vector<CallResult> results;
  for (const Argument &result : loaded->executable->call(name, loaded->arguments)) {
    const auto *buffer = std::get_if<Buffer>(&result);
    if (!buffer || !buffer->isOnDevice) {
      results.push_back(CallResult::of(session, copyOut(result)));
      continue;
    }
    auto array = std::make_shared<Array>(buffer->type, buffer->shape);
    array->borrowed = std::static_pointer_cast<std::byte>(buffer->owner);
    array->device = loaded->device->name();
    results.push_back({buffer->type, std::move(array)});
  }
  return results;
}

CallOutcome InCaller::call(const Call &call, GlobalsInUse globals) {
  auto joined = join(call);
  bind(globals);
  CallOutcome outcome{run(call)};
  takeBack(globals);
  return outcome;
}

Timing InCaller::time(const Call &call, GlobalsInUse globals, const TimingOptions &options) {
  auto joined = join(call);
  bind(globals);
  run(call);
  std::vector<std::span<std::byte>> written;
  for (auto [parameter, argument] : llvm::zip(loaded->signature->parameters, loaded->arguments))
    if (const auto *buffer = std::get_if<Buffer>(&argument); buffer && parameter.mayBeWritten)
      written.push_back(MemrefView{.elementSize = int64_t(storageBytes(buffer->type)),
                                   .aligned = static_cast<std::byte *>(buffer->data),
                                   .sizes = llvm::to_vector(buffer->shape),
                                   .strides = llvm::to_vector(buffer->strides)}
                            .extent());
  for (const Variable &variable : loaded->executable->variables(name))
    if (variable.mayBeWritten)
      written.emplace_back(
          variable.isOnDevice
              ? static_cast<std::byte *>(loaded->deviceCopies.at(variable.name).first.get())
              : session.write(*globals[variable.name].array),
          variable.bytes);
  std::erase_if(written, [](std::span<std::byte> bytes) { return bytes.empty(); });
  Timing timing = measure(*loaded->device, [&] { run(call); }, written, options);
  timing.kernels = loaded->executable->lastKernels();
  takeBack(globals);
  return timing;
}

} // namespace heddle
