// The blocks that run together on one core, and the scheduler that takes turns among their threads.
//
// A thread runs until it has to wait. Then the lowest ready lane of its subgroup runs, or else the
// next subgroup that has one. Nothing else decides the order, so every run is the same.
#pragma once

#include "devices/cpu/runtime/Allocations.h"
#include "devices/cpu/runtime/AsyncCopy.h"
#include "devices/cpu/runtime/Barrier.h"
#include "devices/cpu/runtime/Mbarrier.h"
#include "devices/cpu/runtime/TensorMemory.h"

#include <map>
#include <unordered_map>

namespace heddle::cpu {

struct Block {
  BlockRegisters registers{};
  std::span<Subgroup> subgroups;
  /// Number 0 is the one of gpu.barrier.
  std::map<int64_t, Barrier> barriers;
  TensorMemory tensorMemory;

  Barrier &barrier(int64_t number);
};

/// A signal that a thread raised.
struct Trap {
  int signal = 0;
  const void *address = nullptr;
  const void *instruction = nullptr;
};

class Cluster {
public:
  enum class Status : uint8_t {
    Finished,
    /// It polls memory that only another cluster can change, and may be run again later.
    Spinning,
    Failed,
  };

  explicit Cluster(const Job &job);
  Cluster(const Cluster &) = delete;

  /// Becomes the `index`th cluster of the grid, with every thread at its start.
  void start(int64_t index);
  Status run();
  Thread *runningThread() const { return running; }

  // What a running thread may do.

  /// Lets others run until something makes `thread` ready.
  void suspend(Thread &thread) {
    Subgroup &subgroup = *thread.subgroup;
    if (!subgroup.ready) [[unlikely]]
      return suspendSubgroup(thread);
    resume(thread.fiber, subgroup);
  }
  /// Waits on its own until wake().
  void wait(Thread &thread, const Waitable &reason);
  void wake(Thread &thread);
  /// Goes on when no other thread can. With a `reason`, doing so for ever is a deadlock.
  void yield(Thread &thread, const Waitable *reason = nullptr);
  /// Yields if an atomic or volatile read in a loop has nothing new to tell. In a loop that
  /// `onlyPolls`, nothing else can end the wait.
  void poll(Thread &thread, const void *address, uint64_t value, bool onlyPolls);
  [[noreturn]] void exit(Thread &thread);
  /// Ends this thread now, and the launch once the others have done what they can.
  [[noreturn]] void failAssertion(Thread &thread, std::string message);
  [[noreturn]] void abort(Diagnostic error);
  /// From a signal handler. Returns only if no thread is running.
  void trap(const Trap &signal);
  /// Something has changed that a polling thread may be waiting for.
  void progress();

  template <typename... Parameters, typename... Arguments>
  void notify(void (Observer::*event)(Parameters...), Arguments &&...arguments) {
    for (const auto &observer : observers)
      (*observer.*event)(arguments...);
  }

  /// An error whose message names the kernel.
  Diagnostic diagnostic(Code code, SiteId site, const std::string &message) const;
  /// The offset within its block's window, if this is a shared address of the cluster.
  std::optional<size_t> sharedOffset(const void *address) const {
    size_t offset = static_cast<const std::byte *>(address) - shared.data();
    return offset < shared.size() ? std::optional(offset % kSharedWindowBytes) : std::nullopt;
  }
  /// The same place in the block of another rank.
  std::byte *mapShared(Thread &thread, const void *address, uint32_t rank);

  const Job &job;
  int64_t index = 0;
  Pages shared;
  Pages stacks;
  std::vector<Block> blocks;
  std::vector<Subgroup> subgroups;
  std::vector<Thread *> threads;
  Barrier barrier;
  std::unordered_map<const void *, Mbarrier> mbarriers;
  AsyncWork asyncWork;
  std::vector<std::unique_ptr<Observer>> observers;
  /// What the threads have printed.
  std::string output;
  /// Called when `output` has grown, and may take it.
  std::function<void(Cluster &)> onOutput;
  std::optional<Diagnostic> failure;

private:
  void resume(Fiber &from, Subgroup &subgroup) {
    Thread *next = subgroup.threads[std::countr_zero(subgroup.ready)];
    subgroup.ready &= subgroup.ready - 1;
    running = next;
    // A block's stacks do not fit the first cache, so the one after is fetched meanwhile.
    if (subgroup.ready)
      prefetchFiber(subgroup.threads[std::countr_zero(subgroup.ready)]->fiber);
    if (&from != &next->fiber)
      switchFiber(from, next->fiber);
  }
  Status schedule();
  void suspendSubgroup(Thread &thread);
  Subgroup *findReady(size_t from);
  bool forceReconvergence();
  bool resumeYielded();
  Diagnostic describeDeadlock() const;
  Diagnostic describeTrap(const Thread &thread) const;

  Fiber scheduler;
  Thread *running = nullptr;
  size_t liveThreads = 0;
  int64_t pollingRounds = 0;
  int64_t lastHopefulRound = 0;
  uint64_t changesSeen = 0;
  bool aborted = false;
  Trap lastTrap;
  /// For each thread, hashes of the last few things that it polled.
  std::vector<std::array<uint64_t, 4>> polled;
};

} // namespace heddle::cpu
