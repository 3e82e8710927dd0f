// Running a function on the caller's arrays.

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

Json perform(const Json &request, Device &device, Executable &executable) {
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

const RequestHandler call("call", [](const Json &request) {
  auto [device, executable] = compiledFor(request);
  try {
    return perform(request, device, executable);
  } catch (const Error &error) {
    Diagnostics all = recover(device);
    llvm::append_range(all, error.diagnostics());
    throw Error(all);
  }
});

} // namespace
} // namespace heddle
