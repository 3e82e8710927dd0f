// Runs all clusters of a launch, on all cores.
#pragma once

#include "devices/cpu/runtime/Cluster.h"

#include <atomic>
#include <mutex>

namespace heddle::cpu {

class TrapHandler;

/// Prints and fails as if the clusters ran one after the other: the error is that of the first one
/// that has any, and nothing that later ones printed is shown.
class Grid {
public:
  /// `observe` adds the observers to each Cluster that is made, on any core. Only the clusters from
  /// `begin` to `end` run.
  Grid(const Job &job, std::function<void(Cluster &)> observe, bool oneCore, int64_t begin = 0,
       int64_t end = INT64_MAX);

  /// Returns false if the clusters that are left only poll memory. Call it again to let them go on.
  bool run();
  /// Once it is done.
  const std::optional<Diagnostic> &failure() const { return firstFailure; }

private:
  /// The clusters from `begin` to `end`, which one core runs in order.
  struct Share {
    int64_t begin = 0;
    int64_t end = 0;
  };
  struct Printed {
    int64_t end = 0;
    std::string text;
  };

  void work();
  void runShare(Share share, std::unique_ptr<Cluster> &cluster, TrapHandler &traps);
  std::unique_ptr<Cluster> createCluster();
  /// Returns whether the cluster is done.
  bool advance(Cluster &cluster, Share share, TrapHandler &traps);
  void print(Share share, std::string text);
  void fail(int64_t index, const Diagnostic &error);

  const Job &job;
  const std::function<void(Cluster &)> observe;
  const int64_t count;
  const int64_t workers;
  const int64_t shareSize;
  /// Only where the order of blocks matters, and so on one core.
  std::vector<std::unique_ptr<Cluster>> polling;
  alignas(64) std::atomic<int64_t> next = 0;
  alignas(64) std::atomic<int64_t> firstFailed;
  std::atomic<int64_t> printedUpTo = 0;
  std::mutex mutex;
  std::map<int64_t, Printed> waitingOutput;
  std::optional<Diagnostic> firstFailure;
};

} // namespace heddle::cpu
