#include "session/worker/debugger/Run.h"

#include "session/worker/Activity.h"
#include "session/worker/Residents.h"
#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <fcntl.h>
#include <unistd.h>

namespace heddle::debugger {
namespace {

constexpr size_t kRecentTraces = 2;

[[nodiscard]] auto silenceOutput() {
  std::fflush(stdout);
  int original = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  close(nowhere);
  return llvm::scope_exit([original] {
    std::fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
  });
}

} // namespace

Run::Run(const request::Call &call, std::shared_ptr<Compiled> given)
    : compiled(std::move(given)), source(compiled->subject, *call.debug), request(call) {
  auto keep = [&](const request::ArrayId &id) {
    Resident &array = Resident::find(id);
    arrays.try_emplace(id.offset, reinterpret_cast<const char *>(array.placeOnHost()), array.bytes);
  };
  for (const auto &argument : call.arguments)
    if (const auto *view = std::get_if<request::Call::View>(&argument))
      keep(view->array);
  llvm::for_each(llvm::make_second_range(call.variables), keep);
}

Memory Run::argument(size_t position) const {
  const auto *view = position < request.arguments.size()
                         ? std::get_if<request::Call::View>(&request.arguments[position])
                         : nullptr;
  if (!view)
    throw Error(Code::Argument, concat("argument ", position + 1, " of the call is no array"));
  Address region = kFirstAllocation + (arrays.find(view->array.offset) - arrays.begin());
  return {region << kRegionShift | view->offset,
          compiled->executable->signature(request.function.name).parameters[position].elementType,
          view->shape, view->strides};
}

void Run::call(Device &device) {
  std::map<uint64_t, std::byte *> copies;
  llvm::scope_exit release([&] {
    for (std::byte *copy : llvm::make_second_range(copies))
      ignoringErrors([&] { device.deallocate(copy); });
  });
  for (const auto &[offset, contents] : arrays) {
    copies[offset] = static_cast<std::byte *>(
        device.allocate(std::max<size_t>(contents.size(), 1), heddle::Memory::HostShared));
    std::memcpy(copies[offset], contents.data(), contents.size());
    device.noteHostStore(copies[offset], contents.size(), nullptr);
  }
  Executable &executable = *compiled->executable;
  const std::string &name = request.function.name;
  const Signature &signature = executable.signature(name);
  std::vector<Argument> arguments;
  for (auto [given, parameter] : llvm::zip(request.arguments, signature.parameters)) {
    if (const auto *view = std::get_if<request::Call::View>(&given))
      arguments.emplace_back(Buffer{parameter.elementType,
                                    copies[view->array.offset] + view->offset, view->shape,
                                    view->strides});
    else
      arguments.emplace_back(Scalar{parameter.elementType, std::get<uint64_t>(given)});
  }
  auto code = executable.bind(
      name, [&](const Variable &each) { return copies[request.variables.at(each.name).offset]; });
  const auto &[grid, block, cluster, sharedBytes] = request.launch;
  if (signature.isKernel)
    executable.launch(name, {grid, block, cluster, sharedBytes, nullptr, signature.site},
                      arguments);
  else
    executable.call(name, arguments);
  device.synchronize();
}

const Replay &Run::replay(llvm::function_ref<void(Replay &)> plan) {
  latest = std::make_unique<Replay>();
  latest->byteLimit = byteLimit;
  plan(*latest);
  Activity activity(concat("the debugger's run of '", request.function.name, "'"), compiled->site,
                    Code::Fault);
  auto silence = silenceOutput();
  Device &device = compiled->device;
  try {
    device.replay(*latest, [&] { call(device); });
  } catch (const Error &) {
    if (!latest->hasStopped && !latest->kept && !latest->event)
      throw;
  }
  if (latest->kept) {
    recent.push_front(latest->kept);
    recent.resize(std::min(recent.size(), kRecentTraces));
  }
  return *latest;
}

std::shared_ptr<const Trace> Run::traceOf(int64_t serial, bool withMemory) {
  for (const auto &trace : recent)
    if (trace->serial == serial && (!withMemory || trace == latest->kept))
      return trace;
  return replay([&](Replay &plan) {
           plan.first = serial;
           plan.traces = [serial](int64_t each, auto &&...) { return each == serial; };
           plan.keeps = [](const Trace &) { return true; };
         })
      .kept;
}

void Run::allowLongerTraces() {
  byteLimit *= 2;
  recent.clear();
}

} // namespace heddle::debugger
