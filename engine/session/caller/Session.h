// The caller's side of a session: its device and target, its workers, and where its arrays are.
//
// The caller owns all that matters: modules as text, arrays as shared memory. A worker holds only
// what can be made again, with one exception. Copying a large result off a GPU after every call
// would cost more than the call, so it stays there until it is read, and is lost with its worker.
#pragma once

#include "session/caller/Array.h"
#include "session/caller/Worker.h"
#include "session/protocol/CallRequests.h"

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace heddle {

struct SessionListener {
  std::function<void(Channel, std::string_view)> onOutput;
  std::function<void(const Diagnostic &)> onDiagnostic;
};

class Session {
public:
  /// Either name may be empty, for the default. The device is not opened yet.
  Session(std::string_view device, std::string_view target);

  /// Opens another device, to which the arrays follow. After a failure nothing has changed.
  void select(std::string_view device, std::string_view target);
  /// Such as "cuda:0" or "ssh://lab/cuda:0". Opens the device.
  std::string deviceName();
  /// How often `select` has succeeded.
  uint64_t selections() const { return selectionCount; }
  /// Changes whenever calls go to another process. First reports the arrays that this has lost.
  uint64_t workerNumber();
  /// Says that a global now holds addresses in that process.
  void noteAddresses() { workerWithAddresses = workerCount; }
  /// Throws unless this local card is among those that the session may use.
  void requireDevice(const std::string &device) const;

  /// Forgets an interruption that came too late for the previous operation.
  void begin() { interrupt.clear(); }

  /// A request that needs no device. Its warnings go to the listener.
  template <typename Asked>
  Asked::Reply compile(const Asked &request) {
    return wire::decode<typename Asked::Reply>(askCompiler(Message::of(request), ""));
  }
  /// The same, for one that depends on the device's target.
  template <typename Asked>
  Asked::Reply compileForTarget(const Asked &request) {
    return wire::decode<typename Asked::Reply>(askCompiler(Message::of(request), deviceTarget()));
  }
  /// A request in a worker of its own.
  template <typename Asked>
  Asked::Reply compileAlone(const Asked &request) {
    return wire::decode<typename Asked::Reply>(
        ask(*makeWorker(""), {Message::of(request), {"", choice.target}}));
  }
  /// A request on the device's machine.
  template <typename Asked>
  Asked::Reply run(const Asked &request, double timeoutSeconds = 0) {
    return wire::decode<typename Asked::Reply>(askRunner(Message::of(request), timeoutSeconds));
  }

  std::shared_ptr<Array> createArray(ElementType type, std::vector<int64_t> shape);
  /// The current contents.
  const std::byte *read(Array &array);
  /// The same, to be changed before the next call. A lost array starts again from zeros.
  std::byte *write(Array &array);

  /// Makes one of the session's own arrays ready for a call, and returns what the worker calls it.
  request::ArrayId lend(Array &array);
  /// After a call that wrote the array.
  void noteWritten(Array &array, bool isInWorker);

  SessionListener listener;
  /// For compiled code. Empty for none.
  std::string cacheFolder;
  /// Shared by the functions that run in the caller, since a new one is slow to load its dialects.
  std::shared_ptr<mlir::MLIRContext> callerContext;
  Interrupt interrupt;
  std::vector<CallerVariant> variants;
  decltype(Settings::dialects) dialects;
  std::map<std::string, ExternalKind> targetKinds;
  /// For what workers ask back, such as to run those variants.
  Handlers<> questions;

private:
  struct Choice {
    Choice(std::string_view device, std::string_view target);
    std::string sshDestination, device, target;
    /// The worker's answer about the device, once it has been opened.
    std::optional<DeviceListing> opened;
  };

  std::unique_ptr<Worker> makeWorker(const std::string &sshDestination);
  std::string ask(Worker &worker, Request request, double timeoutSeconds = 0);
  std::string askCompiler(Message message, std::string deviceTarget);
  std::string askRunner(Message message, double timeoutSeconds);
  const DeviceListing &openedDevice();
  std::string deviceTarget();
  std::vector<std::shared_ptr<Array>> liveArrays() const;
  /// One warning for each array that died with the worker since the last look.
  Diagnostics noticeLosses();
  void reportLosses();
  void fetch(Array &array);

  SharedMemory memory;
  Choice choice;
  std::unique_ptr<Worker> runner;
  /// Only started when the runner is remote, or holds something that a crashing pass would lose.
  std::unique_ptr<Worker> compiler;
  uint64_t runnerEpoch = 0, selectionCount = 0, workerCount = 0;
  std::optional<uint64_t> workerWithAddresses;
  std::map<uint64_t, std::weak_ptr<Array>> arrays;
};

} // namespace heddle
