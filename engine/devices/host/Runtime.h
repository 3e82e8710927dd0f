// What JIT-compiled host code runs on: a heap, its streams, and a handler for each op.
#pragma once

#include "devices/host/Frame.h"
#include "devices/host/Heap.h"
#include "devices/host/KernelTable.h"
#include "devices/sparse/SparseOps.h"

namespace heddle {

class Runtime {
public:
  Runtime(mlir::ModuleOp program, Device &device, Heap &heap, const LaunchListener &listener,
          const PartMakers &makers)
      : device(device), heap(heap), kernels(program, device, listener, makers) {}
  ~Runtime();

  using Entry = void(const int64_t *arguments, int64_t *results);
  /// Calls compiled code. Throws the first error of a run-time call.
  void run(Entry *entry, const int64_t *arguments, int64_t *results);
  /// The function that compiled code knows as kRuntimeSymbol.
  static void dispatch(const RuntimeCall *calls, int64_t index, int64_t *slots);
  /// The one that it knows as kStoredSymbol.
  static void stored(const void *to, size_t bytes, const void *from);

  /// The stream for an op of the gpu dialect, ordered after its dependencies. Sets its token.
  Stream streamFor(const Frame &frame);
  void wait(Stream stream);
  /// Waits for the op's work unless it is async. If the host has no way to tell, the wait is put
  /// off until `catchUp`, so that launches on device memory queue up.
  void finish(const Frame &frame, bool isObservable);
  void catchUp();

  Device &device;
  Heap &heap;
  KernelTable kernels;
  /// What the gpu.alloc ops with kConstantAttr gave, and which of that is filled.
  llvm::DenseMap<mlir::Operation *, void *> constants;
  llvm::DenseSet<void *> filledConstants;
  /// Whether the device's work in this call has reached memory that the host can see.
  bool hasTouchedHost = false;

private:
  void execute(const Frame &frame);
  Stream nextStream();

  SparseOps sparse{device};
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
