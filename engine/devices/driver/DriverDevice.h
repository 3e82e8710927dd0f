// All that a CUDA device and a HIP device do alike: memory, streams, events and faults.
#pragma once

#include "devices/Device.h"
#include "devices/driver/DriverApi.h"

#include <deque>
#include <map>

namespace heddle {

class DriverDevice : public Device {
public:
  DriverDevice(const DriverApi &api, std::string name, const Target &target)
      : api(api), ownName(std::move(name)), ownTarget(target) {}

  std::string name() const override { return ownName; }
  const Target &target() const override { return ownTarget; }
  bool isLost() const override { return hasFaulted; }

  std::optional<Memory> memoryAt(const void *address) override;
  void *allocate(size_t bytes, Memory memory) override;
  void *allocateForCall(size_t bytes, bool isTemporary) override;
  bool isStreamOrdered(const void *address) const override;
  void deallocate(void *address) override;
  bool canHandOver() const override { return caller && caller->allocator.allocate; }
  std::shared_ptr<void> handOver(void *address) override;
  void registerHostMemory(void *address, size_t bytes) override;
  void unregisterHostMemory(void *address) override;
  void fill(void *to, std::span<const std::byte> pattern, size_t count, Stream stream) override;

  void join(const Caller *joined) override;
  bool isCapturing() const override { return captures; }
  /// Where work for `stream` really goes.
  Stream actual(Stream stream) const { return caller ? caller->stream : stream; }
  Stream createStream() override;
  void destroyStream(Stream stream) override;
  Event record(Stream stream) override;
  void destroyEvent(Event event) override;
  void waitOnDevice(Stream stream, Event event) override;
  void waitOnHost(Event event) override;
  double secondsBetween(Event start, Event stop) override;
  void synchronize() override;

  /// Makes a driver call with this device current, and returns its status.
  virtual int attempt(llvm::function_ref<int()> call) = 0;
  /// The same, but throws a failure. `action` completes "could not ...".
  void perform(const llvm::Twine &action, llvm::function_ref<int()> call);

  /// A fault shows only later, and is then laid at the launches since the last wait.
  void noteLaunch(const std::string &kernel, const SourceRange &site);

  const DriverApi &api;

protected:
  std::string imageOf(mlir::gpu::GPUModuleOp kernels) {
    return imageSource ? imageSource(kernels) : compile(kernels);
  }
  virtual std::string describeError(int status) const = 0;
  /// For memory that this object did not hand out, such as another library's.
  virtual std::optional<Memory> foreignMemoryAt(const void *address) = 0;

private:
  struct Range {
    size_t bytes;
    Memory memory;
    bool isStreamOrdered = false;
  };

  /// The driver would refuse too, but would spoil the capture.
  void forbidCapture() const;
  void *reuseOrAllocate(size_t bytes);
  void freeSpares();
  Error fault(Code code, std::string_view what);

  std::string ownName;
  const Target &ownTarget;
  std::map<const std::byte *, Range> ranges;
  /// Freed temporaries, by size. Together they hold at most twice the most that was ever in use.
  std::multimap<size_t, void *> spares;
  size_t spareBytes = 0, usedBytes = 0, mostUsedBytes = 0;
  std::deque<Note> recentLaunches;
  const Caller *caller = nullptr;
  bool captures = false;
  bool hasFaulted = false;
};

/// A function of a loaded module.
class DriverKernel : public Kernel {
public:
  DriverKernel(DriverDevice &device, void *module, std::string name);
  void launch(const Launch &launch, void **arguments) override;
  KernelResources resources() const override;

protected:
  void submit(const Launch &launch, llvm::function_ref<int()> call);

  DriverDevice &device;
  std::string name;
  void *function = nullptr;

private:
  int64_t lastDynamicBytes = 0;
};

/// Owns a loaded module.
class DriverModule : public KernelModule {
public:
  using MakeKernel = std::function<std::unique_ptr<Kernel>(void *module, std::string name)>;

  DriverModule(DriverDevice &device, void *module, MakeKernel makeKernel)
      : device(device), module(module), makeKernel(std::move(makeKernel)) {}
  ~DriverModule() override;
  Kernel &kernel(std::string_view name) override;

private:
  DriverDevice &device;
  void *module;
  MakeKernel makeKernel;
  std::map<std::string, std::unique_ptr<Kernel>> kernels;
};

} // namespace heddle
