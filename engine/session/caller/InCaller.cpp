#include "session/caller/InCaller.h"

#include "devices/Executable.h"
#include "devices/host/Heap.h"
#include "dialects/Context.h"
#include "source/Parse.h"
#include "strings/Text.h"

namespace heddle {

struct InCaller::Loaded {
  std::unique_ptr<Device> device;
  std::shared_ptr<Heap> heap = std::make_shared<Heap>();
  /// Of the variables that only kernels touch, each with the stamp of the value that it has.
  std::map<std::string, std::pair<std::shared_ptr<void>, uint64_t>> deviceCopies;
  std::unique_ptr<Executable> executable;
  const Signature *signature = nullptr;
  /// Kept between calls, so that a call allocates nothing for them.
  std::vector<Argument> arguments;
};

InCaller::InCaller(Session &session, const request::FunctionId &function)
    : session(session), name(function.name), loaded(std::make_unique<Loaded>()) {
  auto ask = [&session](const auto &request) {
    session.begin();
    return session.run(request);
  };
  if (!session.callerContext)
    session.callerContext = createContext();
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

InCaller::~InCaller() = default;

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

CallOutcome InCaller::call(const Call &call, GlobalsInUse globals) {
  const Signature &signature = *loaded->signature;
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
    buffer.shape = (*array)->shape;
    buffer.strides = (*array)->strides;
  }

  loaded->device->useOnlyStream(static_cast<Stream>(call.stream));
  bind(globals);
  CallOutcome outcome;
  if (const auto &shape = call.launch)
    loaded->executable->launch(
        name,
        {shape->grid, shape->block, shape->cluster, shape->sharedBytes, nullptr, signature.site},
        loaded->arguments);
  else
    for (const Argument &result : loaded->executable->call(name, loaded->arguments))
      outcome.results.push_back(CallResult::of(session, copyOut(result)));
  takeBack(globals);
  return outcome;
}

} // namespace heddle
