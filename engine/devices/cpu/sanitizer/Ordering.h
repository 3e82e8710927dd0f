// Happens-before among the threads of a cluster, and from earlier clusters. Ordering.cpp follows
// barriers and proxy fences, and AtomicOrdering.cpp atomics and memory fences.
//
// Threads that know the same things share one clock, so a barrier costs one clock, not one each.
#pragma once

#include "devices/cpu/sanitizer/Clock.h"

#include "llvm/ADT/DenseMap.h"

#include <unordered_map>

namespace heddle::cpu {

/// Which cluster ran when, and what they published to each other.
struct Timeline {
  struct Turn {
    Moment start;
    int64_t cluster;
    /// All that its threads have released to the device.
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
  bool isThread(Agent agent) const { return agent < clocks.size(); }
  /// For an access from before this turn, which may be another cluster's.
  bool coversEarlierTurn(const Thread &thread, Agent agent, Region region, Moment time) const;

  void synchronize(Lanes lanes, Fences fences);
  void release(Lanes lanes, const void *object, Fences fences);
  void releaseWork(const void *object, const void *agent);
  void advance(const void *object, bool keepsEarlierPhases);
  void acquire(Lanes lanes, const void *object);
  void retire(Lanes lanes, const void *agent, Moment moment, Fences fences);

  void fenceProxy(const Thread &thread, ProxyFence fence);
  /// Whether a proxy fence lies on a path from that access to `thread`.
  bool isProxyFenced(const Thread &thread, Agent agent, Moment time, const void *address) const;

  void fence(const Thread &thread, MemoryOrder order, Fences fences);
  void readAtomically(const Thread &thread, const void *address, Region region, MemoryOrder order);
  void writeAtomically(const Thread &thread, const void *address, Region region, MemoryOrder order);
  /// Relaxed arrivals and waits, which take fences as relaxed atomics do.
  void arriveRelaxed(Lanes lanes, const void *object, MemoryScope scope);
  void waitRelaxed(const Thread &thread, const void *object);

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
  /// A clock and one more agent's accesses, which saves a copy for each address. Empty if it has no
  /// clock.
  struct Release {
    ClockRef clock = nullptr;
    Agent agent = 0;
    Moment sharedEnd = 0, globalEnd = 0;
    Moment otherClusters = 0;
    /// The version of the clock that was last added to it.
    uint64_t added = 0;

    void addTo(Clock &target, bool withClock = true) const;
  };
  /// The atomics and fences that are of one scope, or a wider one.
  struct Level {
    /// By the address, and by which subgroup or block it is, if that is the scope.
    llvm::DenseMap<std::pair<const void *, int>, Release> published;
    /// What release fences have followed, and the version of the last one's clock.
    Frontier fenced;
    uint64_t lastFenced = 0;
    /// The last part of `fenced` that was worked out, and the version of the clock that it is for.
    ClockRef fencedPart = nullptr;
    uint64_t partIsOf = 0;
    /// By thread: what its relaxed reads have found, and an acquire fence has yet to take in.
    llvm::DenseMap<Agent, Release> observed;
  };
  /// The last proxy fence: lanes with the same clock get the same result.
  struct LastProxyFence {
    const Subgroup *subgroup = nullptr;
    uint64_t version = 0;
    ProxyFence fence;
    ClockRef result = nullptr;
  };

  ClockRef copyOf(const Clock &clock);
  /// Makes it safe to change.
  Clock &unshare(ClockRef &clock);
  /// Gives the lanes one clock, which no one else has, with all that any of them knew.
  Clock &merge(Lanes lanes);

  /// Calls `visit(scope, level)` for those in the range that the kernel has ops for.
  template <typename Visit>
  void forEachLevel(MemoryScope narrowest, MemoryScope widest, Visit visit);
  void add(Release &to, const Release &more);
  /// What a relaxed write by this thread releases.
  Release fencedFor(const Thread &thread, Level &level);
  /// At a barrier, after which another thread's acquire fence may take them in.
  void passOnObservations(Lanes lanes);

  Timeline &timeline;
  Cluster &cluster;
  Moment started = 0, turnStarted = 0;
  ClockRef blank, released;
  uint64_t lastReleased = 0;
  std::vector<ClockRef> clocks;
  std::unordered_map<const void *, Object> objects;
  std::array<Level, kMemoryScopes> levels;
  bool hasObservations = false;
  LastProxyFence lastProxyFence;
  Agent nextAgent = 0;
};

} // namespace heddle::cpu
