// Vector clocks: which accesses a thread knows to be done.
//
// One counter gives the time for the whole launch, and moves on after releases. An access is
// stamped with the time and with its agent: a thread, or something that works for one, such as an
// mbarrier's copies. A clock says, for each agent, up to what time that agent's accesses are done.
// If thread 1 writes at time 5 and a barrier follows at time 6, everybody's clock has 6 for thread
// 1, and 5 < 6 orders the write before all that they do next.
#pragma once

#include "devices/cpu/runtime/Observer.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

namespace heddle::cpu {

/// A thread's index in its cluster; asynchronous agents follow the threads.
using Agent = uint32_t;

/// A barrier may fence one of these and not the other.
enum class Region : uint8_t { Shared, Global };

/// A set of accesses: for each agent and region, those before some time.
struct Frontier {
  /// Of what other clusters have released, everything before this time is in the set.
  Moment otherClusters = 0;
  std::vector<Moment> ends;

  Moment endOf(Agent agent, Region region) const {
    size_t slot = 2 * agent + size_t(region);
    return slot < ends.size() ? ends[slot] : 0;
  }
  bool covers(Agent agent, Region region, Moment time) const { return time < endOf(agent, region); }
  /// For the agents from `first` on that have a bit in `mask`.
  void learn(Agent first, Fences fences, Moment time, LaneMask mask = 1);
  void join(const Frontier &other, Fences fences = {});
  void intersect(const Frontier &other);
};

struct Clock : llvm::RefCountedBase<Clock> {
  /// Changes with the contents.
  uint64_t version = 0;
  Frontier done;
  /// The accesses that a proxy fence has followed on the way here. The first holds for any memory.
  /// In a cluster of several blocks, the others each hold for one block's workgroup memory.
  std::vector<Frontier> proxyFenced;

  void join(const Clock &other);
};
using ClockRef = llvm::IntrusiveRefCntPtr<Clock>;

} // namespace heddle::cpu
