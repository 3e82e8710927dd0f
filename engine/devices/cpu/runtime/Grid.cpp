#include "devices/cpu/runtime/Grid.h"

#include "devices/cpu/runtime/Traps.h"

#include "llvm/Support/ThreadPool.h"

#include <algorithm>
#include <cstdio>

namespace heddle::cpu {
namespace {

/// How many threads may wait in clusters that poll for a later one: as many as an H100 holds.
constexpr int64_t kMostResidentThreads = 270'336;
constexpr int64_t kSharesPerCore = 32;

llvm::ThreadPoolInterface &cores() {
  static auto *pool = new llvm::DefaultThreadPool();
  return *pool;
}

void write(const std::string &text) { std::fwrite(text.data(), 1, text.size(), stdout); }

} // namespace

Grid::Grid(const Job &job, std::function<void(Cluster &)> observe, bool oneCore, int64_t begin,
           int64_t end)
    : job(job), observe(std::move(observe)),
      count(std::min<int64_t>(volume(job.clusterCount()), end)),
      workers(oneCore || job.program.blockOrderMatters
                  ? 1
                  : std::clamp<int64_t>(count, 1, cores().getMaxConcurrency())),
      shareSize(job.program.blockOrderMatters
                    ? 1
                    : std::max<int64_t>(1, count / (workers * kSharesPerCore))),
      next(begin), firstFailed(count), printedUpTo(begin) {}

bool Grid::run() {
  {
    TrapSignals signals;
    llvm::ThreadPoolTaskGroup helpers(cores());
    for (int64_t worker = 1; worker < workers; ++worker)
      helpers.async([this] { work(); });
    work();
    helpers.wait();
  }
  if (firstFailure)
    polling.clear();
  else if (!polling.empty() || next < count)
    return false;
  for (const auto &[begin, printed] : waitingOutput)
    if (begin <= firstFailed)
      write(printed.text);
  std::fflush(stdout);
  return true;
}

void Grid::work() {
  TrapHandler traps;
  std::unique_ptr<Cluster> cluster;
  auto resumePolling = [&] {
    std::erase_if(polling, [&](const std::unique_ptr<Cluster> &waiting) {
      return advance(*waiting, {waiting->index, waiting->index + 1}, traps);
    });
  };
  if (!polling.empty())
    resumePolling();
  int64_t clusterThreads = volume(job.block) * volume(job.cluster);
  while (std::ssize(polling) * clusterThreads < kMostResidentThreads) {
    int64_t begin = next.fetch_add(shareSize);
    if (begin >= firstFailed)
      break;
    runShare({begin, std::min(begin + shareSize, count)}, cluster, traps);
  }
  if (!polling.empty())
    resumePolling();
}

void Grid::runShare(Share share, std::unique_ptr<Cluster> &cluster, TrapHandler &traps) {
  for (int64_t index = share.begin; index < share.end && index < firstFailed; ++index) {
    try {
      if (!cluster)
        cluster = createCluster();
      cluster->start(index);
    } catch (const Error &error) {
      return fail(index, error.diagnostics().front());
    }
    // If it polls global memory, it may be waiting for a later block or another kernel.
    while (cluster && !advance(*cluster, share, traps))
      if (job.program.blockOrderMatters)
        polling.push_back(std::exchange(cluster, nullptr));
  }
}

std::unique_ptr<Cluster> Grid::createCluster() {
  auto cluster = std::make_unique<Cluster>(job);
  observe(*cluster);
  // The earliest share need not hold its text back, which matters if it never ends.
  cluster->onOutput = [this](Cluster &printing) {
    if (printing.index - printing.index % shareSize == printedUpTo)
      write(std::exchange(printing.output, {}));
  };
  return cluster;
}

bool Grid::advance(Cluster &cluster, Share share, TrapHandler &traps) {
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

void Grid::print(Share share, std::string text) {
  std::lock_guard lock(mutex);
  waitingOutput[share.begin] = {share.end, std::move(text)};
  for (auto first = waitingOutput.begin();
       first != waitingOutput.end() && first->first == printedUpTo;
       first = waitingOutput.erase(first)) {
    write(first->second.text);
    printedUpTo = first->second.end <= firstFailed ? first->second.end : -1;
  }
}

void Grid::fail(int64_t index, const Diagnostic &error) {
  std::lock_guard lock(mutex);
  if (index < firstFailed) {
    firstFailed = index;
    firstFailure = error;
  }
}

} // namespace heddle::cpu
