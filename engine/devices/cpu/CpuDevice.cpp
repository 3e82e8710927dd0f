#include "devices/cpu/CpuDevice.h"

#include "devices/cpu/runtime/Allocations.h"

#include <chrono>
#include <cstring>

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point *timeOf(Event event) { return reinterpret_cast<Clock::time_point *>(event); }

class CpuDevice : public Device {
public:
  explicit CpuDevice(const DeviceOptions &options)
      : options(options), allocations(options.sanitize) {}

  std::string name() const override { return "cpu"; }
  const Target &target() const override { return *options.target; }
  bool sharesHostMemory() const override { return true; }

  std::unique_ptr<KernelModule> load(mlir::gpu::GPUModuleOp kernels) override {
    throw Error(Code::Unsupported, "the CPU device cannot compile kernels");
  }

  void *allocate(size_t bytes, Memory) override { return allocations.allocate(bytes); }
  void deallocate(void *address) override { allocations.deallocate(address); }
  void registerHostMemory(void *, size_t) override {}
  void unregisterHostMemory(void *) override {}

  void copy(void *to, const void *from, size_t bytes, Stream) override {
    allocations.check(from, bytes, "a copy reads");
    allocations.check(to, bytes, "a copy writes");
    std::memmove(to, from, bytes);
  }

  void fill(void *to, std::span<const std::byte> pattern, size_t count, Stream) override {
    size_t bytes = pattern.size() * count;
    allocations.check(to, bytes, "a fill writes");
    if (bytes == 0)
      return;
    auto *begin = static_cast<std::byte *>(to);
    std::ranges::copy(pattern, begin);
    for (size_t done = pattern.size(); done < bytes; done *= 2)
      std::memcpy(begin + done, begin, std::min(done, bytes - done));
  }

  Stream createStream() override { return reinterpret_cast<Stream>(this); }
  void destroyStream(Stream) override {}
  Event record(Stream) override {
    return reinterpret_cast<Event>(new Clock::time_point(Clock::now()));
  }
  void destroyEvent(Event event) override { delete timeOf(event); }
  void waitOnDevice(Stream, Event) override {}
  void waitOnHost(Event) override {}
  double secondsBetween(Event start, Event stop) override {
    return std::chrono::duration<double>(*timeOf(stop) - *timeOf(start)).count();
  }
  void synchronize() override {}

private:
  DeviceOptions options;
  cpu::Allocations allocations;
};

} // namespace

std::unique_ptr<Device> openCpuDevice(const DeviceOptions &options) {
  return std::make_unique<CpuDevice>(options);
}

} // namespace heddle
