#include "session/InCaller.h"

#include "devices/Executable.h"
#include "devices/host/Heap.h"
#include "dialects/Context.h"
#include "session/Results.h"
#include "session/requests/Programs.h"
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

InCaller::InCaller(Session &session, Json identity)
    : session(session), name(identity.at("name")), loaded(std::make_unique<Loaded>()) {
  auto ask = [&session, identity](std::string_view what, mlir::gpu::GPUModuleOp kernels = {}) {
    Json request = identity;
    if (kernels)
      request["kernels"] = kernels.getName().str();
    session.begin();
    return session.run(what, std::move(request));
  };
  if (!session.callerContext)
    session.callerContext = createContext();
  auto parse = [&context = *session.callerContext](const Json &text) {
    return parseStored(context, text.get<std::string>());
  };

  Json outline = ask("outline");
  loaded->device = openDevice(identity.at("device").get<std::string>(),
                              {&findTarget(outline.at("target").get<std::string>())});
  // Kernels are compiled when they are first launched, since some never are.
  loaded->device->imageSource = [=](mlir::gpu::GPUModuleOp kernels) -> std::string {
    return ask("image", kernels);
  };
  PartMakers makers{
      .hostCode =
          [=](mlir::ModuleOp, llvm::ArrayRef<std::string>) {
            Json host = ask("host");
            return HostCode{parse(host.at("text")), {host.at("bytes"), host.at("slots")}};
          },
      .finishedKernels =
          [=](mlir::gpu::GPUModuleOp kernels) { return parse(ask("finished", kernels)); }};
  loaded->executable =
      loadExecutable(parse(outline.at("text")), *loaded->device, makers, loaded->heap);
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
      outcome.results.push_back(decodeResult(session, encodeResult(result)));
  takeBack(globals);
  return outcome;
}

} // namespace heddle
