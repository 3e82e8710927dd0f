#include "devices/Timing.h"

#include "hardware/Target.h"

#include <chrono>
#include <deque>

namespace heddle {
namespace {

constexpr double kBudgetSeconds = 0.25;
constexpr int64_t kFewestRepeats = 3, kMostRepeats = 1000;
/// This many calls are queued before any is waited for, so that the host runs ahead of a GPU and
/// its own time is not counted.
constexpr int64_t kQueuedCalls = 32;
/// Several times any card's last-level cache.
constexpr size_t kFlushBytes = 256 << 20;

class Scratch {
public:
  Scratch(Device &device, size_t bytes)
      : device(device), address(device.allocate(std::max<size_t>(bytes, 1), Memory::Device)) {}
  Scratch(const Scratch &) = delete;
  ~Scratch() {
    ignoringErrors([&] { device.deallocate(address); });
  }

  Device &device;
  void *const address;
};

void sample(Device &device, llvm::function_ref<void()> call, const Scratch *flush, int64_t count,
            std::vector<double> &seconds) {
  std::vector<std::pair<Event, Event>> intervals;
  for (; count > 0; --count) {
    constexpr std::array<std::byte, 4> kZero{};
    if (flush)
      device.fill(flush->address, kZero, kFlushBytes / kZero.size(), nullptr);
    Event start = device.record(nullptr);
    call();
    intervals.emplace_back(start, device.record(nullptr));
  }
  device.synchronize();
  for (auto [start, stop] : intervals) {
    seconds.push_back(device.secondsBetween(start, stop));
    device.destroyEvent(start);
    device.destroyEvent(stop);
  }
}

double quantile(const std::vector<double> &sorted, double fraction) {
  double position = fraction * (sorted.size() - 1);
  return std::lerp(sorted[std::floor(position)], sorted[std::ceil(position)],
                   position - std::floor(position));
}

} // namespace

Timing measure(Device &device, llvm::function_ref<void()> call,
               std::span<const std::span<std::byte>> written, const TimingOptions &options) {
  std::deque<Scratch> saved;
  for (std::span<std::byte> array : written)
    device.copy(saved.emplace_back(device, array.size()).address, array.data(), array.size(),
                nullptr);
  std::optional<Scratch> flush;
  if (options.flushCache)
    flush.emplace(device, kFlushBytes);
  device.synchronize();

  int64_t repeats = options.repeats;
  std::vector<double> seconds;
  auto start = std::chrono::steady_clock::now();
  auto wantsMore = [&](int64_t done) {
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    if (repeats > 0)
      return done < repeats;
    return done < kFewestRepeats || (done < kMostRepeats && spent.count() < kBudgetSeconds);
  };
  for (int64_t done = 0; wantsMore(done); done = seconds.size()) {
    int64_t count = repeats > 0 ? repeats - done : std::max(done, kFewestRepeats);
    sample(device, call, flush ? &*flush : nullptr, std::min(count, kQueuedCalls), seconds);
  }
  for (auto [array, copy] : llvm::zip(written, saved))
    device.copy(array.data(), copy.address, array.size(), nullptr);
  device.synchronize();

  llvm::sort(seconds);
  Timing timing{device.name(), device.target().name, seconds.size()};
  for (auto [index, quartile] : llvm::enumerate(timing.quartiles))
    quartile = quantile(seconds, index / 4.0);
  return timing;
}

} // namespace heddle
