#include "devices/cpu/runtime/Grid.h"

#include "devices/cpu/runtime/Traps.h"

#include "llvm/Support/ThreadPool.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <deque>
#include <mutex>

namespace heddle::cpu {
namespace {

/// How many threads may wait in clusters that poll for a later one; an H100 holds 270,336.
constexpr int64_t mostResidentThreads = 270'336;
constexpr int64_t sharesPerCore = 32;

llvm::ThreadPoolInterface &cores() {
  static auto *pool = new llvm::DefaultThreadPool();
  return *pool;
}

/// The clusters from `begin` to `end`, which one core runs in order.
struct Share {
  int64_t begin = 0;
  int64_t end = 0;
};

class GridRun {
public:
  GridRun(const Job &job, const GridOptions &options, int64_t shareSize)
      : job(job), options(options), count(volume(job.clusterCount())), shareSize(shareSize),
        firstFailed(count) {}

  void work() {
    TrapHandler traps;
    std::unique_ptr<Cluster> cluster;
    std::deque<std::unique_ptr<Cluster>> spinning;
    for (Share share = take(); share.begin < share.end || !spinning.empty(); share = take()) {
      int64_t index = share.begin;
      try {
        for (; index < share.end && index < firstFailed; ++index) {
          if (!cluster)
            cluster = createCluster();
          cluster->start(index);
          while (!advance(*cluster, traps, share)) {
            if (!job.program.blockOrderMatters)
              continue;
            // It may be waiting for a later block, so that one gets to run beside it.
            spinning.push_back(std::move(cluster));
            break;
          }
        }
        do
          std::erase_if(spinning, [&](const std::unique_ptr<Cluster> &waiting) {
            index = waiting->index;
            return firstFailed < count || advance(*waiting, traps, {index, index + 1});
          });
        while (std::ssize(spinning) * volume(job.block) * volume(job.cluster) >=
               mostResidentThreads);
      } catch (const Error &error) {
        fail(index, error.diagnostics().front());
        spinning.clear();
      }
    }
  }

  void finish() {
    for (const auto &[begin, printed] : waitingOutput)
      if (begin <= firstFailed)
        write(printed.text);
    std::fflush(stdout);
    if (failure)
      throw Error({*failure});
  }

private:
  struct Printed {
    int64_t end = 0;
    std::string text;
  };

  static void write(const std::string &text) { std::fwrite(text.data(), 1, text.size(), stdout); }

  Share take() {
    int64_t begin = next.fetch_add(shareSize);
    return begin < firstFailed ? Share{begin, std::min(begin + shareSize, count)} : Share{};
  }

  std::unique_ptr<Cluster> createCluster() {
    auto cluster = std::make_unique<Cluster>(job);
    if (options.observe)
      options.observe(*cluster);
    // The earliest share need not hold its text back, which matters if it never ends.
    cluster->onOutput = [this](Cluster &printing) {
      if (printing.index - printing.index % shareSize == printedUpTo)
        write(std::exchange(printing.output, {}));
    };
    return cluster;
  }

  /// Returns whether the cluster is done.
  bool advance(Cluster &cluster, TrapHandler &traps, Share share) {
    traps.deliverTo(&cluster);
    Cluster::Status status = cluster.run();
    traps.deliverTo(nullptr);
    if (status == Cluster::Status::Spinning)
      return false;
    if (status == Cluster::Status::Failed)
      fail(cluster.index, *cluster.failure);
    if (status == Cluster::Status::Failed || cluster.index + 1 == share.end)
      print(share, std::exchange(cluster.output, {}));
    return true;
  }

  void print(Share share, std::string text) {
    std::lock_guard lock(mutex);
    waitingOutput[share.begin] = {share.end, std::move(text)};
    for (auto first = waitingOutput.begin();
         first != waitingOutput.end() && first->first == printedUpTo && first->first <= firstFailed;
         first = waitingOutput.erase(first)) {
      write(first->second.text);
      printedUpTo = first->second.end <= firstFailed ? first->second.end : -1;
    }
  }

  void fail(int64_t index, const Diagnostic &error) {
    std::lock_guard lock(mutex);
    if (index < firstFailed) {
      firstFailed = index;
      failure = error;
    }
  }

  const Job &job;
  const GridOptions &options;
  const int64_t count;
  const int64_t shareSize;
  alignas(64) std::atomic<int64_t> next = 0;
  alignas(64) std::atomic<int64_t> firstFailed;
  std::atomic<int64_t> printedUpTo = 0;
  std::mutex mutex;
  std::map<int64_t, Printed> waitingOutput;
  std::optional<Diagnostic> failure;
};

} // namespace

void runGrid(const Job &job, const GridOptions &options) {
  int64_t clusters = volume(job.clusterCount());
  bool inOrder = job.program.blockOrderMatters;
  int64_t workers =
      inOrder || options.oneCore ? 1 : std::min<int64_t>(clusters, cores().getMaxConcurrency());
  GridRun run(job, options,
              inOrder ? 1 : std::max<int64_t>(1, clusters / (workers * sharesPerCore)));
  {
    TrapSignals signals;
    llvm::ThreadPoolTaskGroup helpers(cores());
    for (int64_t worker = 1; worker < workers; ++worker)
      helpers.async([&] { run.work(); });
    run.work();
    helpers.wait();
  }
  run.finish();
}

} // namespace heddle::cpu
