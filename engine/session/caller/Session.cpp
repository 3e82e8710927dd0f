#include "session/caller/Session.h"

#include "devices/Parameter.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringRef.h"

#include <algorithm>
#include <cstring>

namespace heddle {
namespace {

/// Up to this size, a result is copied off a local GPU at once, so that a later fault cannot lose
/// it. That takes a few milliseconds at most.
constexpr size_t kEagerBytes = 16 << 20;
/// Arrays cross ssh in pieces of this size.
constexpr size_t kPieceBytes = 8 << 20;

constexpr std::string_view kSshPrefix = "ssh://";

void checkDeviceName(const std::string &name) {
  auto [kind, number] = llvm::StringRef(name).split(':');
  bool isCard = kind == "cuda" || kind == "vulkan" || kind == "hip";
  bool isNumbered = isCard && !number.empty() && llvm::all_of(number, llvm::isDigit);
  if (name == "auto" || name == "cpu" || (isCard && name == kind) || isNumbered)
    return;
  std::string hint = didYouMean(name, {"auto", "cpu", "cuda", "vulkan", "hip"});
  if (hint.empty())
    hint = "; there are auto, cpu, cuda[:N], vulkan[:N], hip[:N] and ssh://HOST[/DEVICE]";
  throw Error(Code::UnknownName, "there is no device '" + name + "'" + hint);
}

request::ArrayId identify(const Array &array) {
  return {array.storage.offset, array.bytes(), array.version};
}

std::vector<std::string> sendTexts(const SendTexts &request) {
  std::vector<std::string> texts;
  for (const Hash &hash : request.hashes) {
    std::shared_ptr<const std::string> text = SharedText::find(hash);
    wire::require(text != nullptr);
    texts.push_back(*text);
  }
  return texts;
}

} // namespace

Session::Choice::Choice(std::string_view deviceName, std::string_view targetName) {
  if (toLower(deviceName).starts_with(kSshPrefix)) {
    auto [host, rest] = llvm::StringRef(deviceName.substr(kSshPrefix.size())).split('/');
    sshDestination = host;
    checkSshDestination(sshDestination);
    deviceName = rest;
  }
  device = deviceName.empty() ? "auto" : toLower(deviceName);
  checkDeviceName(device);
  if (!targetName.empty())
    target = findTarget(targetName).name;
}

Session::Session(std::string_view device, std::string_view target)
    : choice(device, target), runner(makeWorker(choice.sshDestination)), compiler(makeWorker("")) {
  questions.add(sendTexts);
}

std::unique_ptr<Worker> Session::makeWorker(const std::string &sshDestination) {
  WorkerOptions options{sshDestination, memory.descriptor(), interrupt.descriptor()};
  options.onOutput = [this](Channel channel, std::string_view text) {
    if (listener.onOutput)
      listener.onOutput(channel, text);
  };
  options.onQuestion = [this](const Message &question) { return questions.answer(question); };
  return std::make_unique<Worker>(std::move(options));
}

std::string Session::ask(Worker &worker, Request request, double timeoutSeconds) {
  request.settings.variants = variants;
  request.settings.dialects = dialects;
  Answer answer = worker.ask(std::move(request), timeoutSeconds);
  if (answer.reply && listener.onDiagnostic)
    llvm::for_each(answer.diagnostics, listener.onDiagnostic);
  return std::move(answer).unwrap();
}

void Session::select(std::string_view device, std::string_view target) {
  Choice next(device, target);
  std::unique_ptr<Worker> newcomer;
  if (next.sshDestination != choice.sshDestination)
    newcomer = makeWorker(next.sshDestination);
  reportLosses();
  next.opened = wire::decode<DeviceListing>(
      ask(newcomer ? *newcomer : *runner,
          {Message::of(request::OpenDevice()), {next.device, next.target}}));
  if (newcomer) {
    for (const auto &array : liveArrays()) {
      fetch(*array);
      array->sentVersion = 0;
    }
    runner = std::move(newcomer);
    runnerEpoch = runner->epoch();
    ++workerCount;
  }
  choice = std::move(next);
  ++selectionCount;
}

void Session::requireDevice(const std::string &device) const {
  if (runner->isRemote() || (choice.device != "auto" && choice.device != device &&
                             !device.starts_with(choice.device + ":")))
    throw Error(Code::Device,
                concat("the arrays are in the memory of ", device, ", but the session is for ",
                       runner->isRemote() ? choice.sshDestination : choice.device));
}

const DeviceListing &Session::openedDevice() {
  if (!choice.opened)
    choice.opened = run(request::OpenDevice());
  return *choice.opened;
}

std::string Session::deviceName() {
  const std::string &name = openedDevice().name;
  return runner->isRemote() ? concat(kSshPrefix, choice.sshDestination, "/", name) : name;
}

std::string Session::deviceTarget() {
  bool decides = choice.target.empty() && choice.device != "cpu" && openedDevice().name != "cpu";
  return decides ? openedDevice().target : "";
}

std::string Session::askCompiler(Message message, std::string deviceTarget) {
  bool spareRunner = runner->isRemote() || workerWithAddresses == workerCount ||
                     llvm::any_of(liveArrays(), [](const auto &array) {
                       return array->place == Array::Place::InWorker;
                     });
  Worker &worker = spareRunner ? *compiler : *runner;
  worker.noticeDeath();
  return ask(worker, {std::move(message), {"", choice.target, std::move(deviceTarget)}});
}

std::string Session::askRunner(Message message, double timeoutSeconds) {
  reportLosses();
  Request request{std::move(message),
                  {.device = choice.device,
                   .target = choice.target,
                   .cacheFolder = runner->isRemote() ? "" : cacheFolder,
                   .isRemote = runner->isRemote()}};
  std::erase_if(arrays, [&](const auto &entry) {
    if (entry.second.expired())
      request.released.push_back(entry.first);
    return entry.second.expired();
  });
  try {
    return ask(*runner, std::move(request), timeoutSeconds);
  } catch (const Error &error) {
    Diagnostics all = error.diagnostics();
    llvm::append_range(all, noticeLosses());
    throw Error(std::move(all));
  }
}

std::shared_ptr<Array> Session::createArray(ElementType type, std::vector<int64_t> shape) {
  auto array = std::make_shared<Array>(type, std::move(shape));
  array->storage = memory.allocate(array->bytes());
  arrays[array->storage.offset] = array;
  return array;
}

std::vector<std::shared_ptr<Array>> Session::liveArrays() const {
  std::vector<std::shared_ptr<Array>> live;
  for (const auto &[offset, reference] : arrays)
    if (std::shared_ptr<Array> array = reference.lock())
      live.push_back(std::move(array));
  return live;
}

Diagnostics Session::noticeLosses() {
  Diagnostics losses;
  uint64_t epoch = runner->epoch();
  if (std::exchange(runnerEpoch, epoch) == epoch)
    return losses;
  ++workerCount;
  for (const auto &array : liveArrays()) {
    array->sentVersion = 0;
    if (array->place != Array::Place::InWorker)
      continue;
    array->place = Array::Place::Lost;
    losses.push_back({Severity::Warning, Code::ArrayLost,
                      array->description() + " is lost: its only copy was on the device"});
  }
  return losses;
}

void Session::reportLosses() {
  for (const Diagnostic &loss : noticeLosses())
    if (listener.onDiagnostic)
      listener.onDiagnostic(loss);
}

uint64_t Session::workerNumber() {
  reportLosses();
  return workerCount;
}

void Session::fetch(Array &array) {
  if (array.place != Array::Place::InWorker)
    return;
  if (!runner->isRemote())
    run(request::Fetch{identify(array)});
  for (size_t start = 0; runner->isRemote() && start < array.bytes(); start += kPieceBytes) {
    size_t size = std::min(kPieceBytes, array.bytes() - start);
    run(request::Fetch{identify(array), start, size})
        .copy(reinterpret_cast<char *>(array.storage.data.get() + start), size);
  }
  array.place = Array::Place::Here;
}

const std::byte *Session::read(Array &array) {
  if (!array.device.empty())
    throw Error(Code::Unsupported,
                concat(array.description(), " is your own memory on ", array.device,
                       ", and can only be passed to heddle_function_call"));
  if (array.borrowed && !Parameter().describes(array.shape, array.strides))
    throw Error(Code::Unsupported,
                array.description() + " is a strided view of your own memory; read it there");
  if (array.place == Array::Place::InWorker)
    reportLosses();
  fetch(array);
  if (array.place == Array::Place::Lost)
    throw Error(Code::ArrayLost, array.description() + " was lost with its device; make it again");
  return array.data();
}

std::byte *Session::write(Array &array) {
  if (array.isReadOnly || array.mustNotChange)
    throw Error(Code::Argument, array.description() + " is read-only");
  if (array.place == Array::Place::Lost) {
    std::memset(array.storage.data.get(), 0, array.bytes());
    array.place = Array::Place::Here;
  }
  const std::byte *contents = read(array);
  ++array.version;
  return const_cast<std::byte *>(contents);
}

request::ArrayId Session::lend(Array &array) {
  reportLosses();
  if (array.place != Array::Place::InWorker)
    read(array);
  // What was written through an export counts even if the export is gone by now.
  array.version += std::exchange(array.wasExposed, array.isExposed());
  if (runner->isRemote() && array.sentVersion != array.version) {
    std::string_view contents(reinterpret_cast<char *>(array.storage.data.get()), array.bytes());
    for (size_t start = 0; start < contents.size(); start += kPieceBytes)
      run(request::Store{identify(array), start, std::string(contents.substr(start, kPieceBytes))});
    array.sentVersion = array.version;
  }
  request::ArrayId reference = identify(array);
  reference.writeBack = !runner->isRemote() && array.bytes() <= kEagerBytes;
  return reference;
}

void Session::noteWritten(Array &array, bool isInWorker) {
  array.place = isInWorker || runner->isRemote() ? Array::Place::InWorker : Array::Place::Here;
  if (array.isExposed())
    fetch(array);
}

} // namespace heddle
