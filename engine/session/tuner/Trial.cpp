// In a worker: one candidate is compiled, and then checked and timed. These are two requests, since
// workers compile side by side but have to take turns on a GPU.
#include "session/Array.h"
#include "session/requests/Timing.h"
#include "session/tuner/Estimate.h"
#include "session/tuner/Harness.h"
#include "session/tuner/Sites.h"
#include "session/worker/Handler.h"
#include "support/Text.h"

#include <random>

using namespace mlir;

namespace heddle::tuner {
namespace {

using Bytes = std::vector<std::byte>;

/// Sums of products stay about this large, and so are exact in bf16 in any order.
constexpr double kTypicalSum = 16;
/// A timing takes about this long, within these numbers of repeats.
constexpr double kTimingSeconds = 0.03;
constexpr int64_t kFewestRepeats = 3, kMostRepeats = 50;

/// Elements of -1, 0 and 1, with as many zeros as keep sums of `terms` products small.
Bytes scatteredOnes(const ArraySpec &array, double terms, int seed) {
  int size = storageBytes(array.type);
  auto threshold = uint32_t(std::min(kTypicalSum / std::sqrt(terms), 2.0 / 3) * (1 << 30));
  // A scale has neither a sign nor a zero.
  bool isScale = array.type == ElementType::F8E8M0FNU;
  std::array bits{encode(array.type, 1), encode(array.type, isScale ? 2 : -1),
                  encode(array.type, isScale ? 1 : 0)};
  std::minstd_rand random(seed + 1);
  Bytes bytes(array.length() * size);
  for (size_t offset = 0; offset < bytes.size(); offset += size) {
    uint32_t draw = random();
    std::memcpy(&bytes[offset], &bits[draw / 2 < threshold ? draw % 2 : 2], size);
  }
  return bytes;
}

/// Empty if they agree. The sums are exact, so only elementwise ops after them can round.
std::string findDifference(ElementType type, const Bytes &got, const Bytes &wanted) {
  int size = storageBytes(type);
  auto at = [&](const Bytes &bytes, size_t offset) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], size);
    return decode(type, bits);
  };
  for (size_t offset = got == wanted ? got.size() : 0; offset < got.size(); offset += size) {
    double x = at(got, offset), y = at(wanted, offset);
    if (x != y && !(std::isnan(x) && std::isnan(y)) &&
        !(std::abs(x - y) <= 4 * epsilon(type) * std::max(std::abs(y), 1.0)))
      return concat("element ", offset / size, " of the result is ", x, ", not ", y);
  }
  return "";
}

/// One op's arrays and right answers, which last from trial to trial.
class Bench {
public:
  explicit Bench(const Json &request)
      : sites(request), group(sites.group(request.at("id"))), device(sites.judge(request)),
        extents(extentsOf(group, request)) {
    // This also refuses an op that cannot be tuned.
    makeHarness(group, extents, "");
    measured = onlyEstimates(device) ? sampleExtents(group, extents) : extents;
    Harness plain = makeHarness(group, measured, plainestCandidate(group));
    arrays = plain.arrays;
    reference = load(std::move(plain));
    double terms = 1;
    for (auto [loop, extent] : llvm::zip(group.nest().loops, measured))
      terms *= loop.isReduction ? extent : 1;
    for (const ArraySpec &array : arrays)
      inputs.push_back(scatteredOnes(array, terms, inputs.size()));
  }
  Bench(const Bench &) = delete;

  ~Bench() {
    for (void *address : addresses)
      ignoringErrors([&] { device.deallocate(address); });
  }

  void compile(const std::string &text) {
    candidate.reset();
    Harness harness = makeHarness(group, measured, text);
    if (onlyEstimates(device)) {
      sampled = workOf(planOf(harness, device.target()), measured);
      Harness large = makeHarness(group, extents, text);
      tensors::Plan plan = planOf(large, device.target());
      whole = workOf(plan, extents);
      schedule = plan.schedule;
    }
    candidate = load(std::move(harness));
  }

  Json measure() {
    if (!candidate)
      throw Error(Code::Internal, "no candidate has been compiled");
    if (addresses.empty())
      prepareAnswers();
    std::vector<Bytes> results = resultsOf(*candidate);
    for (auto [array, got, wanted] : llvm::zip(arrays, results, answers))
      if (std::string difference = findDifference(array.type, got, wanted); !difference.empty())
        return {{"status", "wrong"}, {"message", difference}};
    return {{"status", "ok"}, {"seconds", onlyEstimates(device) ? estimate() : time()}};
  }

  void recover() {
    try {
      device.synchronize();
    } catch (const Error &) {
      retireWorker();
    }
  }

private:
  void call(Executable &executable) {
    std::vector<Argument> arguments;
    for (auto [array, address] : llvm::zip(arrays, addresses))
      arguments.emplace_back(Buffer{array.type, address, array.shape, array.strides});
    executable.call("trial", arguments);
  }

  std::unique_ptr<Executable> load(Harness harness) {
    auto executable = compileExecutable(std::move(harness.module), device);
    executable->prepare("trial", /*withKernels=*/true);
    return executable;
  }

  void prepareAnswers() {
    for (const Bytes &input : inputs) {
      addresses.push_back(device.allocate(input.size(), Memory::Device));
      device.copy(addresses.back(), input.data(), input.size(), nullptr);
    }
    answers = resultsOf(*reference);
  }

  /// Of the arrays that are written. The others stay empty.
  std::vector<Bytes> resultsOf(Executable &executable) {
    device.takeProfiles();
    for (auto [array, address, input] : llvm::zip(arrays, addresses, inputs))
      if (array.isWritten)
        device.copy(address, input.data(), input.size(), nullptr);
    call(executable);
    std::vector<Bytes> results(arrays.size());
    for (auto [array, address, input, result] : llvm::zip(arrays, addresses, inputs, results))
      if (array.isWritten) {
        result.resize(input.size());
        device.copy(result.data(), address, result.size(), nullptr);
      }
    device.synchronize();
    return results;
  }

  /// Flushing the cache also lets the host run ahead, which a short kernel would else wait for.
  double time() {
    auto median = [&](int64_t repeats) -> double {
      return heddle::measure(device, [&] { call(*candidate); }, {},
                             {{"repeats", repeats}, {"flushCache", true}})
          .at("median_seconds");
    };
    return median(std::clamp<double>(kTimingSeconds / median(1), kFewestRepeats, kMostRepeats));
  }

  double estimate() {
    std::vector<KernelProfile> profiles = device.takeProfiles();
    if (profiles.empty())
      throw Error(Code::Internal, "the CPU device gave no profile");
    return estimateSeconds(profiles.front(), sampled, whole, schedule, device.target());
  }

  Sites sites;
  const tensors::Group &group;
  Device &device;
  SmallVector<int64_t> extents, measured;
  std::vector<ArraySpec> arrays;
  std::vector<Bytes> inputs, answers;
  std::vector<void *> addresses;
  std::unique_ptr<Executable> reference, candidate;
  Work sampled, whole;
  tensors::Schedule schedule;
};

Bench &benchFor(const Json &request) {
  // Never destroyed, like its device.
  static auto &[key, bench] = *new std::pair<Json, std::unique_ptr<Bench>>;
  Json wanted = Json::array();
  for (const char *field : {"device", "target", "program", "id", "extents"})
    wanted.push_back(request.at(field));
  if (!bench || key != wanted) {
    bench.reset();
    bench = std::make_unique<Bench>(request);
    key = wanted;
  }
  return *bench;
}

const RequestHandler prepare("tune-prepare", [](const Json &request) {
  benchFor(request);
  return Json::object();
});

const RequestHandler compile("tune-compile", [](const Json &request) {
  Activity activity("the compilation of a candidate");
  benchFor(request).compile(request.at("candidate"));
  return Json::object();
});

const RequestHandler run("tune-run", [](const Json &request) {
  Activity activity("a candidate", {}, Code::Fault);
  Bench &bench = benchFor(request);
  try {
    return bench.measure();
  } catch (const Error &) {
    bench.recover();
    throw;
  }
});

} // namespace
} // namespace heddle::tuner
