// Running a function on the caller's arrays.

#include "devices/Timing.h"
#include "devices/host/Heap.h"
#include "session/protocol/Descriptor.h"
#include "session/worker/Activity.h"
#include "session/worker/Executables.h"
#include "session/worker/Handler.h"
#include "session/worker/Residents.h"
#include "session/worker/requests/Debug.h"
#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <fcntl.h>
#include <unistd.h>

namespace heddle {
namespace {

using request::Call;

/// Drops what is printed while it lives.
class Silence {
public:
  Silence() { redirect(Descriptor(open("/dev/null", O_WRONLY))); }
  ~Silence() { redirect(output); }

private:
  static void redirect(const Descriptor &file) {
    std::fflush(stdout);
    dup2(file.get(), STDOUT_FILENO);
  }

  Descriptor output{dup(STDOUT_FILENO)};
};

struct Bound {
  std::vector<Argument> arguments;
  /// Null for a scalar.
  std::vector<Resident *> arrays;
  std::vector<std::span<std::byte>> written;
};

Bound bind(const Call &request, const Signature &signature, Device &device) {
  Bound bound;
  // An array that several arguments lie in must be at one address, so its uses are joined first.
  std::map<Resident *, Parameter> uses;
  for (auto [given, parameter] : llvm::zip(request.arguments, signature.parameters)) {
    const auto *view = std::get_if<Call::View>(&given);
    Resident *array = view ? &Resident::find(view->array) : nullptr;
    bound.arrays.push_back(array);
    uses[array].usedOnHost |= parameter.usedOnHost;
    uses[array].usedOnDevice |= parameter.usedOnDevice;
    uses[array].mayBeWritten |= parameter.mayBeWritten;
  }
  for (auto [given, parameter, array] :
       llvm::zip(request.arguments, signature.parameters, bound.arrays)) {
    if (!array) {
      bound.arguments.emplace_back(Scalar{parameter.elementType, std::get<uint64_t>(given)});
      continue;
    }
    auto *start = static_cast<std::byte *>(array->place(device, uses[array]));
    const auto &[id, offset, shape, strides] = std::get<Call::View>(given);
    bound.arguments.emplace_back(Buffer{parameter.elementType, start + offset, shape, strides});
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

std::vector<BoundVariable> bindVariables(const auto &request,
                                         const std::shared_ptr<Compiled> &compiled,
                                         bool onlyLooks = false) {
  std::vector<BoundVariable> all;
  // An initial value needs the device only to point into it. The function may never run here.
  bool needsDevice =
      !onlyLooks || llvm::any_of(compiled->executable->variables(request.function.name),
                                 std::mem_fn(&Variable::holdsPointers));
  auto place = [&](const Variable &variable) {
    Resident &array = Resident::find(request.variables.at(variable.name));
    void *address =
        array.place(compiled->device, {.usedOnDevice = variable.isOnDevice && needsDevice,
                                       .mayBeWritten = variable.mayBeWritten && !onlyLooks});
    if (variable.mayHoldAddresses && !variable.isOnDevice)
      array.becomeRoot();
    all.push_back({variable, array, {static_cast<std::byte *>(address), array.bytes}});
    return address;
  };
  std::shared_ptr<void> code = compiled->executable->bind(request.function.name, place);
  for (const BoundVariable &bound : all)
    if (bound.variable.holdsPointers)
      bound.array.referents.insert({code, compiled});
  return all;
}

std::vector<std::optional<Writer>> findWriters(const Call::WriterQuery &question,
                                               const Bound &bound, Device &device,
                                               llvm::function_ref<void()> run) {
  const auto &buffer = std::get<Buffer>(bound.arguments.at(question.argument));
  std::vector<const void *> addresses;
  for (int64_t element : question.elements) {
    int64_t position = 0;
    for (size_t axis = buffer.shape.size(); axis-- > 0; element /= buffer.shape[axis])
      position += element % buffer.shape[axis] * buffer.strides[axis];
    addresses.push_back(static_cast<char *>(buffer.data) +
                        position * int64_t(storageBytes(buffer.type)));
  }
  return device.findWriters(addresses, run);
}

Call::Reply perform(const Call &request, const std::shared_ptr<Compiled> &compiled) {
  Device &device = compiled->device;
  Executable &executable = *compiled->executable;
  const std::string &name = request.function.name;
  const Signature &signature = executable.signature(name);
  std::string culprit = concat(signature.isKernel ? "kernel '" : "function '", name, "'");
  Activity activity(culprit, signature.site, Code::Fault);
  std::string running;
  executable.onLaunch = [&](std::string_view kernel, const SourceRange &site) {
    if (kernel == running)
      return;
    running = kernel;
    if (kernel.empty())
      activity.change({culprit, signature.site, Code::Fault});
    else
      activity.change({concat("kernel '", kernel, "'"), site, Code::Fault});
  };
  llvm::scope_exit stopListening([&] { executable.onLaunch = nullptr; });
  Bound bound = bind(request, signature, device);
  std::vector<BoundVariable> variables = bindVariables(request, compiled);
  const auto &[grid, block, cluster, sharedBytes] = request.launch;
  Launch launch{grid, block, cluster, sharedBytes, nullptr, signature.site};
  auto run = [&]() -> std::vector<Argument> {
    if (!signature.isKernel)
      return executable.call(name, bound.arguments);
    executable.launch(name, launch, bound.arguments);
    return {};
  };

  std::vector<Argument> results;
  Call::Reply reply;
  if (request.writers)
    reply.writers = findWriters(*request.writers, bound, device, [&] { results = run(); });
  else
    results = run();
  device.synchronize();
  Diagnostics findings = device.takeFindings();
  if (request.writers)
    findings.clear();
  if (hasErrors(findings))
    throw Error(findings);
  warn(findings);
  llvm::append_range(reply.results, llvm::map_range(results, copyOut));
  reply.profiles = device.takeProfiles();

  if (request.timing) {
    executable.onLaunch = nullptr;
    // The repeats may free what an address pointed to, so that one cannot be put back.
    for (const BoundVariable &each : variables)
      if (each.variable.mayBeWritten && !each.memory.empty() && !each.holdsAddresses())
        bound.written.push_back(each.memory);
    Silence silence;
    reply.timing = measure(device, run, bound.written, *request.timing);
    reply.timing.kernels = executable.lastKernels();
  }
  for (auto [index, given, array] : llvm::enumerate(request.arguments, bound.arrays)) {
    if (array && std::get<Call::View>(given).array.writeBack)
      array->placeOnHost();
    if (array && array->isOnlyOnDevice())
      reply.leftOnDevice.push_back(index);
  }
  for (const BoundVariable &each : variables) {
    if (request.variables.at(each.variable.name).writeBack)
      each.array.placeOnHost();
    reply.variables[each.variable.name] = {each.array.isOnlyOnDevice(), each.holdsAddresses()};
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

const Handler initialize([](const request::Initialize &request) {
  std::shared_ptr<Compiled> compiled = compiledFor(request.function);
  for (const BoundVariable &each : bindVariables(request, compiled, /*onlyLooks=*/true))
    if (llvm::is_contained(request.fresh, each.variable.name))
      std::memcpy(each.array.overwrite(),
                  compiled->executable->initialValue(request.function.name, each.variable),
                  each.array.bytes);
  return Done();
});

const Handler call([](const Call &request) {
  std::shared_ptr<Compiled> compiled = compiledFor(request.function);
  if (request.debug)
    return Call::Reply{.debugger = startDebugger(request, compiled)};
  try {
    return perform(request, compiled);
  } catch (const Error &error) {
    Diagnostics all = recover(compiled->device);
    llvm::append_range(all, error.diagnostics());
    throw Error(all);
  }
});

} // namespace
} // namespace heddle
