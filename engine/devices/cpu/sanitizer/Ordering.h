// Happens-before among the threads of a cluster, and from earlier clusters, with vector clocks.
//
// One counter gives the time for the whole launch, and moves on after releases. An access is
// stamped with the time and with its agent: a thread, or something that works for one, such as an
// mbarrier's copies. A thread's clock says, for each agent, up to what time it knows that agent's
// accesses to be done. If thread 1 writes at time 5 and a barrier follows at time 6, everybody's
// clock has 6 for thread 1, and 5 < 6 orders the write before all that they do next.
//
// Threads that know the same things share one clock, so a barrier costs one clock, not one each.
#pragma once

#include "devices/cpu/runtime/Observer.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/IntrusiveRefCntPtr.h"

#include <unordered_map>

namespace heddle::cpu {

/// A thread's index in its cluster; asynchronous agents follow the threads.
using Agent = uint32_t;

/// A barrier may fence one of these and not the other.
enum class Region : uint8_t { Shared, Global };

struct Clock : llvm::RefCountedBase<Clock> {
  /// Changes with the contents.
  uint64_t version = 0;
  /// Of what other clusters have released, everything before this time is known.
  Moment otherClusters = 0;
  std::vector<Moment> known;

  bool covers(Agent agent, Region region, Moment time) const {
    size_t slot = 2 * agent + size_t(region);
    return slot < known.size() && time < known[slot];
  }
  /// For the agents from `first` on that have a bit in `mask`.
  void learn(Agent first, Fences fences, Moment time, LaneMask mask = 1);
  void join(const Clock &other);
};
using ClockRef = llvm::IntrusiveRefCntPtr<Clock>;

/// Which cluster ran when, and what they published to each other.
struct Timeline {
  struct Turn {
    Moment start;
    int64_t cluster;
    /// All that its threads had done when they used an atomic on global memory.
    ClockRef released;
  };
  struct Publication {
    int64_t cluster = -1;
    Moment latest = 0;
    /// The latest by any other cluster than that.
    Moment earlier = 0;
  };

  Moment now = 1;
  uint64_t versions = 0;
  std::vector<Turn> turns;
  llvm::DenseMap<const void *, Publication> publications;
};

const Timeline::Turn &turnAt(const std::vector<Timeline::Turn> &turns, Moment time);

class Ordering {
public:
  Ordering(Timeline &timeline, Cluster &cluster);

  /// Forgets the previous cluster.
  void start();
  void resume();
  Moment tick();
  Moment now() const { return timeline.now; }
  /// When this cluster began, and when it last began to run.
  Moment startTime() const { return started; }
  Moment turnTime() const { return turnStarted; }
  /// Whether anything can order the accesses of one cluster before those of another.
  bool linksClusters() const { return released != nullptr; }

  const Clock &clockOf(const Thread &thread) const { return *clocks[thread.indexInCluster]; }
  Agent agentOf(const void *object);
  /// For an access from before this turn, which may be another cluster's.
  bool coversEarlierTurn(const Thread &thread, Agent agent, Region region, Moment time) const;

  void synchronize(Lanes lanes, Fences fences);
  void release(Lanes lanes, const void *object, Fences fences);
  void advance(const void *object, bool keepsEarlierPhases);
  void acquire(Lanes lanes, const void *object);
  void retire(Lanes lanes, const void *agent, Moment moment);

  /// Every atomic counts as a release, and as an acquire if its result is used.
  void acquireAtomically(const Thread &thread, const void *address, Region region);
  void releaseAtomically(const Thread &thread, const void *address, Region region);

  void fenceProxy(const Thread &thread);
  /// Whether a proxy fence has followed this write to shared memory.
  bool isProxyFenced(Agent agent, Moment time) const {
    return proxyFenced.covers(agent, Region::Shared, time);
  }

private:
  struct Phase {
    ClockRef clock;
    /// The versions of the clocks that went into it.
    std::vector<uint64_t> includes;
  };
  struct Object {
    Phase open, ended;
    std::optional<Agent> agent;
    /// The last acquire: threads with the same clock get the same result.
    uint64_t acquirer = 0;
    ClockRef acquired;
  };
  /// A clock and one more entry, which saves a copy for each address.
  struct AtomicRelease {
    ClockRef clock;
    Agent agent = 0;
    Moment time = 0;
  };

  ClockRef copyOf(const Clock &clock);
  /// Gives the lanes one clock, which no one else has, with all that any of them knew.
  Clock &merge(Lanes lanes);

  Timeline &timeline;
  Cluster &cluster;
  Moment started = 0, turnStarted = 0;
  ClockRef blank, released;
  uint64_t lastReleased = 0, lastFenced = 0;
  std::vector<ClockRef> clocks;
  std::unordered_map<const void *, Object> objects;
  llvm::DenseMap<const void *, AtomicRelease> atomics;
  Clock proxyFenced;
  Agent nextAgent = 0;
};

} // namespace heddle::cpu
