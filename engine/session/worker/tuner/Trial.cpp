// One candidate is compiled, and then checked and timed.
#include "devices/Timing.h"
#include "dialects/Diagnostics.h"
#include "dialects/iree/Config.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/tuner/Estimate.h"
#include "session/worker/tuner/Sites.h"
#include "session/worker/tuner/TrialData.h"

using namespace mlir;

namespace heddle::tuner {
namespace {

/// A timing takes about this long, within these numbers of repeats.
constexpr double kTimingSeconds = 0.03;
constexpr int64_t kFewestRepeats = 3, kMostRepeats = 50;

/// One op's arrays and right answers, which last from trial to trial.
class Bench {
public:
  explicit Bench(const PrepareTrials &op)
      : sites(op.problem.program), subject(sites.subject(op.id)), device(sites.judge()),
        extents(extentsOf(subject, op.problem.extents)) {
    std::vector<std::string> first = subject.candidates(extents, 1);
    if (first.empty())
      throw Error(Code::Argument,
                  "only matrix products, convolutions, reductions and attention can be tuned",
                  sourceRange(subject.root()->getLoc()));
    usual = first.front();
    // This refuses operands that are too large.
    subject.harness(extents, "");
    measured = onlyEstimates(device) ? subject.sample(extents) : extents;
    Harness plain = subject.harness(measured, subject.reference());
    arrays = plain.arrays;
    reference = load(std::move(plain));
    double terms = 1;
    for (auto [loop, extent] : llvm::zip(subject.nest().loops, measured))
      terms *= loop.isReduction ? extent : 1;
    for (const ArraySpec &array : arrays)
      inputs.push_back(scatteredOnes(array, terms, inputs.size()));
  }
  Bench(const Bench &) = delete;

  ~Bench() {
    for (void *address : llvm::concat<void *>(addresses, timedAddresses))
      ignoringErrors([&] { device.deallocate(address); });
  }

  void compile(std::string text) {
    candidate.reset();
    // The sample would otherwise get a schedule of its own.
    if (onlyEstimates(device) && text.empty() && !iree::configOf(subject.root()))
      text = usual;
    Harness harness = subject.harness(measured, text);
    if (onlyEstimates(device)) {
      sampled = subject.work(harness, measured);
      whole = subject.work(subject.harness(extents, text), extents);
    }
    candidate = load(std::move(harness));
  }

  RunTrial::Reply measure() {
    if (!candidate)
      throw Error(Code::Internal, "no candidate has been compiled");
    if (addresses.empty())
      prepareAnswers();
    std::vector<Bytes> results = resultsOf(*candidate);
    for (auto [array, got, wanted] : llvm::zip(arrays, results, answers))
      if (std::string difference = findDifference(array.type, got, wanted, subject.slack());
          !difference.empty())
        return {.difference = difference};
    return {onlyEstimates(device) ? estimate() : time()};
  }

  void recover() {
    try {
      device.synchronize();
    } catch (const Error &) {
      retireWorker();
    }
  }

private:
  void call(Executable &executable, ArrayRef<void *> places) {
    std::vector<Argument> arguments;
    for (auto [array, address] : llvm::zip(arrays, places))
      arguments.emplace_back(Buffer{array.type, address, array.shape, array.strides});
    executable.call("trial", arguments);
  }

  std::unique_ptr<Executable> load(Harness harness) {
    auto executable = compileExecutable(std::move(harness.module), device);
    executable->prepare("trial", /*withKernels=*/true);
    return executable;
  }

  void prepareAnswers() {
    auto upload = [&](const Bytes &bytes, std::vector<void *> &places) {
      places.push_back(device.allocate(bytes.size(), Memory::Device));
      device.copy(places.back(), bytes.data(), bytes.size(), nullptr);
      device.synchronize();
    };
    for (auto [array, input] : llvm::zip(arrays, inputs)) {
      upload(input, addresses);
      if (!onlyEstimates(device))
        upload(typicalValues(array, addresses.size()), timedAddresses);
    }
    answers = resultsOf(*reference);
  }

  /// Of the arrays that are written. The others stay empty.
  std::vector<Bytes> resultsOf(Executable &executable) {
    device.takeProfiles();
    for (auto [array, address, input] : llvm::zip(arrays, addresses, inputs))
      if (array.isWritten)
        device.copy(address, input.data(), input.size(), nullptr);
    call(executable, addresses);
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
      return heddle::measure(device, [&] { call(*candidate, timedAddresses); }, {},
                             {repeats, /*flushCache=*/true})
          .quartiles[2];
    };
    return median(std::clamp<double>(kTimingSeconds / median(1), kFewestRepeats, kMostRepeats));
  }

  double estimate() {
    std::vector<KernelProfile> profiles = device.takeProfiles();
    if (profiles.empty())
      throw Error(Code::Internal, "the CPU device gave no profile");
    return estimateSeconds(profiles.front(), sampled, whole, device.target());
  }

  Sites sites;
  const Subject &subject;
  Device &device;
  Extents extents, measured;
  /// The default, as a candidate.
  std::string usual;
  std::vector<ArraySpec> arrays;
  std::vector<Bytes> inputs, answers;
  std::vector<void *> addresses, timedAddresses;
  std::unique_ptr<Executable> reference, candidate;
  Work sampled, whole;
};

Bench &benchFor(const PrepareTrials &op) {
  // Never destroyed, like its device.
  static auto &[key, bench] = *new std::pair<std::string, std::unique_ptr<Bench>>;
  std::string wanted = wire::encode(op, settings().device, settings().target);
  if (!bench || key != wanted) {
    bench.reset();
    bench = std::make_unique<Bench>(op);
    key = wanted;
  }
  return *bench;
}

const Handler prepare([](const PrepareTrials &request) {
  benchFor(request);
  return Done();
});

const Handler compile([](const CompileTrial &request) {
  Activity activity("the compilation of a candidate");
  benchFor(request.op).compile(request.candidate);
  return Done();
});

const Handler run([](const RunTrial &request) {
  Activity activity("a candidate", {}, Code::Fault);
  Bench &bench = benchFor(request.op);
  try {
    return bench.measure();
  } catch (const Error &) {
    bench.recover();
    throw;
  }
});

} // namespace
} // namespace heddle::tuner
