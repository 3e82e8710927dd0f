// What JIT-compiled host code runs on: its memory, its streams, and a handler for each op.
#pragma once

#include "devices/host/Frame.h"
#include "devices/host/KernelTable.h"
#include "devices/sparse/SparseOps.h"

#include <unordered_map>

namespace heddle {

class Runtime {
public:
  Runtime(mlir::ModuleOp program, Device &device, const LaunchListener &listener,
          const PartMakers &makers)
      : device(device), kernels(program, device, listener, makers) {}
  ~Runtime();

  using Entry = void(const int64_t *arguments, int64_t *results);
  /// Calls compiled code, whose run-time calls are `calls`. Throws the first error of one.
  void run(Entry *entry, std::span<const RuntimeCall> calls, const int64_t *arguments,
           int64_t *results);
  /// The function that compiled code knows as runtimeSymbol.
  static void dispatch(int64_t index, int64_t *slots);

  /// Host memory if no kind is given.
  std::byte *allocate(size_t bytes, std::optional<Memory> memory, size_t alignment = 0);
  void deallocate(void *address);
  void registerHostMemory(std::span<std::byte> bytes);
  void unregisterHostMemory(std::span<std::byte> bytes);
  /// Waits for the device if the program left memory behind, so that freeing it hides no fault.
  void settleMemory();
  /// Frees and unregisters whatever the program did not.
  void releaseMemory() noexcept;

  /// The stream for an op of the gpu dialect, ordered after its dependencies. Sets its token.
  Stream streamFor(const Frame &frame);
  void wait(Stream stream);
  /// Waits for the op's work unless it is async. If the host has no way to tell, the wait is put
  /// off until `catchUp`, so that launches on device memory queue up.
  void finish(const Frame &frame, bool isObservable);
  void catchUp();

  Device &device;
  KernelTable kernels;

private:
  struct Allocation {
    size_t bytes;
    bool isFromDevice;
  };

  void execute(const Frame &frame);
  Stream nextStream();

  SparseOps sparse{device};
  std::unordered_map<void *, Allocation> allocations;
  std::set<std::byte *> registered;
  std::vector<Stream> streams;
  size_t streamsHandedOut = 0;
  bool isBehind = false;
};

/// Each returns false if the op is not one of its own.
bool runMemoryOrLaunchOp(Runtime &runtime, const Frame &frame);
bool runPrintOrHelper(Runtime &runtime, const Frame &frame);

/// The external functions that host code may call.
const std::vector<std::string> &helperNames();

} // namespace heddle
