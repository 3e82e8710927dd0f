#include "session/InCaller.h"

#include "devices/Executable.h"
#include "dialects/Context.h"
#include "session/Results.h"
#include "session/requests/Programs.h"
#include "strings/Text.h"

namespace heddle {

struct InCaller::Loaded {
  std::unique_ptr<Device> device;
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
  loaded->executable = loadExecutable(parse(outline.at("text")), *loaded->device, makers);
  loaded->signature = &loaded->executable->signature(name);
}

InCaller::~InCaller() = default;

CallOutcome InCaller::call(const Call &call) {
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
  CallOutcome outcome;
  if (const auto &shape = call.launch)
    loaded->executable->launch(
        name,
        {shape->grid, shape->block, shape->cluster, shape->sharedBytes, nullptr, signature.site},
        loaded->arguments);
  else
    for (const Argument &result : loaded->executable->call(name, loaded->arguments))
      outcome.results.push_back(decodeResult(session, encodeResult(result)));
  return outcome;
}

} // namespace heddle
