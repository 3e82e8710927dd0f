// What runs kernels: a GPU behind its driver, or the CPU playing one. Every method throws Error.
#pragma once

#include "devices/Allocator.h"
#include "devices/Reports.h"
#include "support/Diagnostic.h"
#include "support/ElementType.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <array>
#include <memory>
#include <string>

namespace heddle {

struct Replay;

/// A device's own handles. The null stream is the default one.
using Stream = struct OpaqueStream *;
using Event = struct OpaqueEvent *;

struct Launch {
  Extent3 grid{1, 1, 1};
  Extent3 block{1, 1, 1};
  Extent3 cluster{1, 1, 1};
  int64_t dynamicSharedBytes = 0;
  Stream stream = nullptr;
  /// Where the user wrote the launch.
  SourceRange site;
};

class Kernel {
public:
  virtual ~Kernel() = default;
  /// `arguments` points to each value of MLIR's LLVM calling convention: a memref is its
  /// allocated and aligned pointers, offset, sizes and strides, and an index has 64 bits.
  virtual void launch(const Launch &launch, void **arguments) = 0;
  virtual KernelResources resources() const = 0;
};

/// A compiled gpu.module, with its globals.
class KernelModule {
public:
  virtual ~KernelModule() = default;
  virtual Kernel &kernel(std::string_view name) = 0;
};

enum class Memory : uint8_t {
  /// For kernels alone.
  Device,
  /// At one address for both kernels and host code.
  HostShared,
};

/// What a TMA instruction needs to know of a tensor. Axes run innermost first, and the enums
/// have the values of CUDA's CUtensorMap ones.
struct TensorMapSpec {
  void *base = nullptr;
  ElementType elementType = ElementType::I8;
  std::vector<int64_t> extents;
  /// Of every axis but the first.
  std::vector<int64_t> byteStrides;
  std::vector<int64_t> box;
  int interleave = 0;
  int swizzle = 0;
  int l2Promotion = 0;
  int outOfBoundsFill = 0;
};
using TensorMap = std::array<std::byte, 128>;

/// The library in whose process a function runs.
struct Caller {
  Stream stream = nullptr;
  /// If it has none, the driver's pool serves.
  Allocator allocator;
  /// Addresses that it says are device memory, so that the driver need not be asked.
  std::span<const void *const> arrays;
};

class Device {
public:
  virtual ~Device() = default;

  /// As --device spells it, such as "cuda:0".
  virtual std::string name() const = 0;
  virtual const Target &target() const = 0;
  /// How many blocks can run side by side with an SM each.
  virtual int smCount() const { return 8; }
  /// For one block. A card may have less than the older target whose code it runs.
  virtual std::optional<int64_t> sharedBytesOfCard() const { return std::nullopt; }
  /// Whether host code may touch Memory::Device, so that nothing needs to be copied.
  virtual bool sharesHostMemory() const { return false; }
  /// Whether host code should take its buffers from allocate(), for the device to check their use.
  virtual bool watchesHostMemory() const { return false; }
  /// Tells such a device of a store that may have left kUnwrittenWord, perhaps copied `from` there.
  virtual void noteHostStore(const void *to, size_t bytes, const void *from) {}
  /// What kind of memory an address lies in. Nothing if kernels cannot reach it.
  virtual std::optional<Memory> memoryAt(const void *address) { return Memory::HostShared; }

  /// Compiles a module at Level::Threads, which it leaves as it is.
  virtual std::unique_ptr<KernelModule> load(mlir::gpu::GPUModuleOp kernels) = 0;
  /// The image, such as PTX, from which `load` makes the module. The CPU device has none.
  virtual std::string compile(mlir::gpu::GPUModuleOp kernels) { return {}; }
  /// If set, `load` asks this instead of `compile`: a cache, or another process.
  std::function<std::string(mlir::gpu::GPUModuleOp)> imageSource;
  /// Loads the object of a gpu.binary that suits this device.
  virtual std::unique_ptr<KernelModule> loadBinary(mlir::gpu::BinaryOp binary);

  /// Aligned to at least 256 bytes.
  virtual void *allocate(size_t bytes, Memory memory) = 0;
  /// Device memory that is freed or handed over before the call ends. One that `isTemporary` is
  /// last used on the default stream, so the next such one can take its place with no wait.
  virtual void *allocateForCall(size_t bytes, bool isTemporary) {
    return allocate(bytes, Memory::Device);
  }
  /// Whether it is freed in the order of a stream, with no wait.
  virtual bool isStreamOrdered(const void *address) const { return false; }
  /// Waits for the work that may still use the memory, unless it is stream-ordered.
  virtual void deallocate(void *address) = 0;
  /// Whether results can stay on the device, in memory of the caller's allocator.
  virtual bool canHandOver() const { return false; }
  /// Makes such memory the caller's. The result releases it.
  virtual std::shared_ptr<void> handOver(void *address) { return nullptr; }
  /// Lets kernels reach host memory at its own address.
  virtual void registerHostMemory(void *address, size_t bytes) = 0;
  virtual void unregisterHostMemory(void *address) = 0;

  /// Either side may be host or device memory.
  virtual void copy(void *to, const void *from, size_t bytes, Stream stream) = 0;
  /// Writes `count` copies of `pattern`.
  virtual void fill(void *to, std::span<const std::byte> pattern, size_t count, Stream stream) = 0;
  virtual TensorMap encodeTensorMap(const TensorMapSpec &spec) {
    throw Error(Code::Unsupported, "device " + name() + " has no tensor maps");
  }

  /// Sends all work to the caller's stream, whichever stream it names, until this is given null.
  virtual void join(const Caller *caller) {
    throw Error(Code::Unsupported, "device " + name() + " cannot join another library's stream");
  }
  /// Whether that stream is being captured into a graph, so that nothing can wait for it.
  virtual bool isCapturing() const { return false; }
  virtual Stream createStream() = 0;
  virtual void destroyStream(Stream stream) = 0;
  /// Marks the point that `stream` has reached.
  virtual Event record(Stream stream) = 0;
  virtual void destroyEvent(Event event) = 0;
  /// Holds later work on `stream` back until the event.
  virtual void waitOnDevice(Stream stream, Event event) = 0;
  virtual void waitOnHost(Event event) = 0;
  virtual double secondsBetween(Event start, Event stop) = 0;
  /// Waits for all streams, and throws the fault of any kernel on them.
  virtual void synchronize() = 0;

  /// After a kernel's fault, a GPU's driver refuses all work until the process ends.
  virtual bool isLost() const { return false; }

  /// What --sanitize found since the last call.
  virtual Diagnostics takeFindings() { return {}; }
  /// Under --sanitize: does `work`, and tells which of its threads last wrote each of these bytes.
  virtual std::vector<std::optional<Writer>> findWriters(std::span<const void *const> addresses,
                                                         llvm::function_ref<void()> work) {
    throw Error(Code::Unsupported, "device " + name() + " cannot tell who wrote an element");
  }
  /// With `debug`: does `work` as the plan says, and fills in what came of it.
  virtual void replay(Replay &plan, llvm::function_ref<void()> work) {
    throw Error(Code::Unsupported, "device " + name() + " has no debugger");
  }
  /// What --profile measured since the last call.
  virtual std::vector<KernelProfile> takeProfiles() { return {}; }
};

/// For cleaning up: once a device has faulted it refuses everything, and the fault is the news.
template <typename Action>
void ignoringErrors(Action action) noexcept {
  try {
    action();
  } catch (const Error &) { // NOLINT(bugprone-empty-catch)
  }
}

struct DeviceOptions {
  /// Null asks for the device's own; the CPU device then plays sm_90a.
  const Target *target = nullptr;
  bool sanitize = false;
  bool profile = false;
  bool debug = false;
};

/// Opens "auto", "cpu", "cuda[:N]", "vulkan[:N]" or "hip[:N]".
std::unique_ptr<Device> openDevice(std::string_view name, const DeviceOptions &options);
std::vector<DeviceListing> listDevices();

} // namespace heddle
