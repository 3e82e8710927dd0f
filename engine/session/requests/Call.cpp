// Running a function on the caller's arrays.

#include "devices/host/Heap.h"
#include "session/Results.h"
#include "session/requests/Executables.h"
#include "session/requests/Residents.h"
#include "session/requests/Timing.h"
#include "session/worker/Handler.h"
#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"

namespace heddle {
namespace {

struct Bound {
  std::vector<Argument> arguments;
  /// Null for a scalar.
  std::vector<Resident *> arrays;
  std::vector<std::span<std::byte>> written;
};

Bound bind(const Json &request, const Signature &signature, Device &device) {
  Bound bound;
  // An array that several arguments lie in must be at one address, so its uses are joined first.
  std::map<Resident *, Parameter> uses;
  for (auto [given, parameter] : llvm::zip(request.at("arguments"), signature.parameters)) {
    Resident *array =
        given.contains("array") ? &Resident::find(request, given.at("array")) : nullptr;
    bound.arrays.push_back(array);
    uses[array].usedOnHost |= parameter.usedOnHost;
    uses[array].usedOnDevice |= parameter.usedOnDevice;
    uses[array].mayBeWritten |= parameter.mayBeWritten;
  }
  for (auto [given, parameter, array] :
       llvm::zip(request.at("arguments"), signature.parameters, bound.arrays)) {
    if (!array) {
      bound.arguments.emplace_back(Scalar{parameter.elementType, given.at("bits")});
      continue;
    }
    auto *start = static_cast<std::byte *>(array->place(device, uses[array]));
    bound.arguments.emplace_back(Buffer{parameter.elementType,
                                        start + given.at("offset").get<int64_t>(),
                                        given.at("shape"), given.at("strides")});
    if (parameter.mayBeWritten && array->bytes)
      bound.written.emplace_back(start, array->bytes);
  }
  return bound;
}

struct BoundVariable {
  const Variable &variable;
  Resident &array;
  std::span<std::byte> memory;

  /// Then its value means something only in this process, and only as long as the heap agrees.
  bool holdsAddresses() const {
    return variable.holdsPointers || (variable.mayHoldAddresses && !variable.isOnDevice &&
                                      Resident::heap()->isPointedToFrom(memory));
  }
};

std::vector<BoundVariable> bindVariables(const Json &request, const Compiled &compiled,
                                         bool onlyLooks = false) {
  std::vector<BoundVariable> all;
  auto place = [&](const Variable &variable) {
    Resident &array = Resident::find(request, request.at("variables").at(variable.name));
    void *address =
        array.place(compiled.device, {.usedOnDevice = variable.isOnDevice,
                                      .mayBeWritten = variable.mayBeWritten && !onlyLooks});
    if (variable.mayHoldAddresses && !variable.isOnDevice)
      array.becomeRoot();
    all.push_back({variable, array, {static_cast<std::byte *>(address), array.bytes}});
    return address;
  };
  std::shared_ptr<void> code =
      compiled.executable.bind(request.at("name").get<std::string>(), place);
  for (const BoundVariable &bound : all)
    if (bound.variable.holdsPointers)
      bound.array.referents.insert({code, compiled.owner});
  return all;
}

Json encodeProfile(const KernelProfile &profile) {
  Json lines = Json::array();
  for (const LineProfile &line : profile.lines)
    lines.push_back({{"file", line.file},
                     {"line", line.line},
                     {"instructions", line.instructions},
                     {"active_lanes", line.activeLanes},
                     {"operations", line.operations},
                     {"global_bytes", line.globalBytes},
                     {"shared_bytes", line.sharedBytes},
                     {"sectors_fetched", line.sectorsFetched},
                     {"sectors_needed", line.sectorsNeeded},
                     {"bank_passes", line.bankPasses},
                     {"bank_conflicts", line.bankConflicts}});
  return {{"kernel", profile.kernel},
          {"site", profile.site},
          {"target", profile.target},
          {"launches", profile.launches},
          {"blocks", profile.blocks},
          {"threads_per_block", profile.threadsPerBlock},
          {"shared_bytes_per_block", profile.sharedBytesPerBlock},
          {"subgroup_size", profile.subgroupSize},
          {"sector_bytes", profile.sectorBytes},
          {"lines", lines},
          {"arithmetic_intensity", profile.arithmeticIntensity},
          {"occupancy", profile.occupancy},
          {"occupancy_limit", profile.occupancyLimit}};
}

Json findWriters(const Json &question, const Bound &bound, Device &device,
                 llvm::function_ref<void()> run) {
  const auto &buffer = std::get<Buffer>(bound.arguments.at(question.at("argument")));
  std::vector<const void *> addresses;
  for (int64_t element : question.at("elements")) {
    int64_t position = 0;
    for (size_t axis = buffer.shape.size(); axis-- > 0; element /= buffer.shape[axis])
      position += element % buffer.shape[axis] * buffer.strides[axis];
    addresses.push_back(static_cast<char *>(buffer.data) +
                        position * int64_t(storageBytes(buffer.type)));
  }
  Json writers = Json::array();
  for (const std::optional<Writer> &writer : device.findWriters(addresses, run)) {
    Json &entry = writers.emplace_back();
    if (writer)
      entry = {{"kernel", writer->kernel},
               {"block", writer->block},
               {"subgroup", writer->subgroup},
               {"lane", writer->lane},
               {"range", writer->site}};
  }
  return writers;
}

Json perform(const Json &request, const Compiled &compiled) {
  Device &device = compiled.device;
  Executable &executable = compiled.executable;
  std::string name = request.at("name");
  const Signature &signature = executable.signature(name);
  std::string culprit = concat(signature.isKernel ? "kernel '" : "function '", name, "'");
  Activity activity(culprit, signature.site, Code::Fault);
  std::string running;
  executable.onLaunch = [&](std::string_view kernel, const SourceRange &site) {
    if (kernel == running)
      return;
    running = kernel;
    if (kernel.empty())
      activity.change(culprit, signature.site, Code::Fault);
    else
      activity.change(concat("kernel '", kernel, "'"), site, Code::Fault);
  };
  llvm::scope_exit stopListening([&] { executable.onLaunch = nullptr; });
  Bound bound = bind(request, signature, device);
  std::vector<BoundVariable> variables = bindVariables(request, compiled);
  Launch launch{.site = signature.site};
  if (signature.isKernel) {
    const Json &shape = request.at("launch");
    launch = {shape.at("grid"),        shape.at("block"), shape.at("cluster"),
              shape.at("sharedBytes"), nullptr,           signature.site};
  }
  auto run = [&]() -> std::vector<Argument> {
    if (!signature.isKernel)
      return executable.call(name, bound.arguments);
    executable.launch(name, launch, bound.arguments);
    return {};
  };

  std::vector<Argument> results;
  Json writers;
  if (request.contains("writers"))
    writers = findWriters(request.at("writers"), bound, device, [&] { results = run(); });
  else
    results = run();
  device.synchronize();
  Diagnostics findings = device.takeFindings();
  if (!writers.is_null())
    findings.clear();
  if (hasErrors(findings))
    throw Error(findings);
  Json reply{{"diagnostics", findings},
             {"results", Json::array()},
             {"profile", Json::array()},
             {"writers", writers}};
  for (const Argument &result : results)
    reply["results"].push_back(encodeResult(result));
  for (const KernelProfile &profile : device.takeProfiles())
    reply["profile"].push_back(encodeProfile(profile));

  if (request.contains("timing")) {
    executable.onLaunch = nullptr;
    // The repeats may free what an address pointed to, so that one cannot be put back.
    for (const BoundVariable &each : variables)
      if (each.variable.mayBeWritten && !each.memory.empty() && !each.holdsAddresses())
        bound.written.push_back(each.memory);
    Json &timing = reply["timing"] = measure(device, run, bound.written, request.at("timing"));
    timing["kernels"] = Json::array();
    for (const auto &[kernel, resources] : executable.lastKernels())
      timing["kernels"].push_back({{"name", kernel},
                                   {"registers", resources.registers},
                                   {"shared_bytes", resources.sharedBytes}});
  }
  for (auto [given, array] : llvm::zip(request.at("arguments"), bound.arrays)) {
    if (array && given.at("array").at("writeBack"))
      array->placeOnHost();
    reply["isOnDevice"].push_back(array && array->isOnlyOnDevice());
  }
  for (const BoundVariable &each : variables) {
    if (request.at("variables").at(each.variable.name).at("writeBack"))
      each.array.placeOnHost();
    reply["variables"][each.variable.name] = {{"isOnDevice", each.array.isOnlyOnDevice()},
                                              {"holdsAddresses", each.holdsAddresses()}};
  }
  return reply;
}

/// Leaves the device clean for the next call. A GPU that has faulted never is again.
Diagnostics recover(Device &device) {
  ignoringErrors([&] { device.synchronize(); });
  if (device.isLost())
    retireWorker();
  device.takeProfiles();
  return device.takeFindings();
}

/// Gives the variables that are listed as "fresh" their initial values.
const RequestHandler initialize("initialize", [](const Json &request) -> Json {
  Compiled compiled = compiledFor(request);
  for (const BoundVariable &each : bindVariables(request, compiled, /*onlyLooks=*/true))
    if (llvm::count(request.at("fresh"), each.variable.name))
      std::memcpy(
          each.array.overwrite(),
          compiled.executable.initialValue(request.at("name").get<std::string>(), each.variable),
          each.array.bytes);
  return nullptr;
});

const RequestHandler call("call", [](const Json &request) {
  Compiled compiled = compiledFor(request);
  try {
    return perform(request, compiled);
  } catch (const Error &error) {
    Diagnostics all = recover(compiled.device);
    llvm::append_range(all, error.diagnostics());
    throw Error(all);
  }
});

} // namespace
} // namespace heddle
