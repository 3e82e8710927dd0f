#include "devices/cpu/CpuDevice.h"

#include "devices/Replay.h"
#include "devices/cpu/CpuModule.h"
#include "devices/cpu/runtime/TensorMap.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <chrono>
#include <cstring>

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;

struct Mark {
  Clock::time_point time;
  /// What its stream was still running.
  uint64_t launch;
};

Mark *markOf(Event event) { return reinterpret_cast<Mark *>(event); }

int swizzleBytes(const TensorMapSpec &spec) { return spec.swizzle ? 16 << spec.swizzle : 0; }

/// The rules of cuTensorMapEncodeTiled, so that a map that works here works on a GPU.
void requireValid(const TensorMapSpec &spec) {
  auto require = [](bool holds, const auto &...rule) {
    if (!holds)
      throw Error(Code::Argument, concat("a tensor map needs ", rule...));
  };
  size_t rank = spec.extents.size();
  require(rank >= 1 && rank <= cpu::kMaxTensorRank, "1 to 5 axes, not ", rank);
  require(spec.box.size() == rank && spec.byteStrides.size() + 1 == rank,
          "a box size for each axis");
  require(bitWidth(spec.elementType) % 8 == 0, "elements of whole bytes");
  require(reinterpret_cast<uintptr_t>(spec.base) % 16 == 0, "a base that is aligned to 16 bytes");
  for (int64_t extent : spec.extents)
    require(extent >= 1 && extent <= int64_t{1} << 32, "extents from 1 to 2^32, not ", extent);
  for (int64_t stride : spec.byteStrides)
    require(stride >= 0 && stride % 16 == 0 && stride < int64_t{1} << 40,
            "strides that are multiples of 16 bytes, not ", stride);
  for (int64_t size : spec.box)
    require(size >= 1 && size <= 256, "box sizes from 1 to 256, not ", size);
  if (spec.interleave || spec.swizzle < 0 || spec.swizzle > 3)
    throw Error(Code::Unsupported, "the CPU device has no interleaved tensor maps, and swizzles of "
                                   "only 32, 64 and 128 bytes");
  int64_t rowBytes = spec.box[0] * bitWidth(spec.elementType) / 8;
  require(rowBytes % 16 == 0, "box rows that are a multiple of 16 bytes, not ", rowBytes);
  require(!spec.swizzle || rowBytes <= swizzleBytes(spec), "box rows that fit its swizzle of ",
          swizzleBytes(spec), " bytes, not ", rowBytes);
  require(!spec.outOfBoundsFill || isFloat(spec.elementType), "floats in order to fill with NaN");
}

cpu::TensorMapFields fieldsOf(const TensorMapSpec &spec) {
  cpu::TensorMapFields fields{.rank = uint8_t(spec.extents.size()),
                              .elementBytes = uint8_t(bitWidth(spec.elementType) / 8),
                              .type = spec.elementType,
                              .swizzle = uint8_t(swizzleBytes(spec)),
                              .base = static_cast<std::byte *>(spec.base),
                              .fillsWithNan = spec.outOfBoundsFill != 0};
  std::ranges::copy(spec.extents, fields.extents.begin());
  std::ranges::copy(spec.byteStrides, fields.byteStrides.begin() + 1);
  std::ranges::copy(spec.box, fields.box.begin());
  return fields;
}

class CpuDevice : public Device {
public:
  explicit CpuDevice(const DeviceOptions &options) : launcher(options) {}

  std::string name() const override { return "cpu"; }
  const Target &target() const override { return launcher.target; }
  bool sharesHostMemory() const override { return true; }
  bool watchesHostMemory() const override { return launcher.sanitize || launcher.debug; }
  void noteHostStore(const void *to, size_t bytes, const void *from) override {
    launcher.allocations.noteWrite(to, bytes, from);
  }

  std::unique_ptr<KernelModule> load(mlir::gpu::GPUModuleOp kernels) override {
    return cpu::loadModule(kernels, launcher);
  }

  void *allocate(size_t bytes, Memory) override {
    auto *address = static_cast<std::byte *>(launcher.allocations.allocate(bytes));
    if (launcher.replay)
      launcher.replay->allocations.emplace_back(address, bytes);
    return address;
  }
  void deallocate(void *address) override {
    synchronize();
    if (!launcher.replay)
      return launcher.allocations.deallocate(address);
    launcher.replay->freed.emplace_back(address, [this](void *each) {
      ignoringErrors([&] { launcher.allocations.deallocate(each); });
    });
  }
  void registerHostMemory(void *, size_t) override {}
  void unregisterHostMemory(void *) override {}

  void copy(void *to, const void *from, size_t bytes, Stream stream) override {
    launcher.waitFor(launcher.launchOn(stream));
    launcher.allocations.check(from, bytes, "a copy reads");
    launcher.allocations.check(to, bytes, "a copy writes");
    std::memmove(to, from, bytes);
    launcher.allocations.noteWrite(to, bytes, from);
    noteCopy(to, from, bytes);
  }

  void fill(void *to, std::span<const std::byte> pattern, size_t count, Stream stream) override {
    launcher.waitFor(launcher.launchOn(stream));
    size_t bytes = pattern.size() * count;
    launcher.allocations.check(to, bytes, "a fill writes");
    if (bytes == 0)
      return;
    noteCopy(to, nullptr, bytes);
    auto *begin = static_cast<std::byte *>(to);
    std::ranges::copy(pattern, begin);
    for (size_t done = pattern.size(); done < bytes; done *= 2)
      std::memcpy(begin + done, begin, std::min(done, bytes - done));
    launcher.allocations.noteWrite(to, bytes);
  }

  TensorMap encodeTensorMap(const TensorMapSpec &spec) override {
    if (!launcher.target.features.tma)
      throw Error(Code::Unsupported,
                  concat("target ", launcher.target.name, " has no tensor maps"));
    requireValid(spec);
    TensorMap map{};
    cpu::storeAs(map.data(), fieldsOf(spec));
    return map;
  }

  Stream createStream() override { return reinterpret_cast<Stream>(++streams); }
  void destroyStream(Stream) override {}
  Event record(Stream stream) override {
    return reinterpret_cast<Event>(new Mark{Clock::now(), launcher.launchOn(stream)});
  }
  void destroyEvent(Event event) override { delete markOf(event); }
  void waitOnDevice(Stream, Event event) override { waitOnHost(event); }
  void waitOnHost(Event event) override {
    if (Mark &mark = *markOf(event); mark.launch) {
      launcher.waitFor(mark.launch);
      mark = {Clock::now(), 0};
    }
  }
  double secondsBetween(Event start, Event stop) override {
    waitOnHost(start);
    waitOnHost(stop);
    return std::chrono::duration<double>(markOf(stop)->time - markOf(start)->time).count();
  }
  void synchronize() override { launcher.waitForAll(); }

  std::vector<std::optional<Writer>> findWriters(std::span<const void *const> addresses,
                                                 llvm::function_ref<void()> work) override {
    auto trace = std::make_unique<cpu::WriterTrace>();
    launcher.writers = trace.get();
    llvm::scope_exit stopTracing([&] {
      ignoringErrors([&] { synchronize(); });
      launcher.writers = nullptr;
    });
    work();
    synchronize();
    int lanes = launcher.target.subgroupSize;
    std::vector<std::optional<Writer>> writers;
    for (const void *address : addresses) {
      std::optional<Writer> &writer = writers.emplace_back();
      if (auto write = trace->lastWrite(address))
        writer = {write->kernel,
                  {write->block[0], write->block[1], write->block[2]},
                  write->thread / lanes,
                  write->thread % lanes,
                  write->site};
    }
    return writers;
  }
  void replay(Replay &plan, llvm::function_ref<void()> work) override {
    launcher.replay = &plan;
    llvm::scope_exit stop([&] {
      ignoringErrors([&] { synchronize(); });
      launcher.replay = nullptr;
      launcher.findings.clear();
    });
    work();
  }

  Diagnostics takeFindings() override { return std::exchange(launcher.findings, {}); }
  std::vector<KernelProfile> takeProfiles() override {
    return std::exchange(launcher.profiles, {});
  }

private:
  /// `from` is null for a fill.
  void noteCopy(void *to, const void *from, size_t bytes) {
    if (launcher.writers)
      launcher.writers->overwrite(to, from, bytes);
    if (Replay *replay = launcher.replay)
      replay->copies.push_back(
          {replay->launched, replay->addressOf(to), replay->addressOf(from), bytes});
  }

  cpu::Launcher launcher;
  uintptr_t streams = 0;
};

} // namespace

std::unique_ptr<Device> openCpuDevice(const DeviceOptions &options) {
  return std::make_unique<CpuDevice>(options);
}

} // namespace heddle
