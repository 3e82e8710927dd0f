// --profile, for one launch.
//
// Costs such as bank conflicts arise between the lanes of one instruction, so a profiled kernel
// runs in lockstep: each basic block and each access is a Marker, at which the subgroup's lanes
// gather.
#pragma once

#include "devices/Reports.h"
#include "devices/cpu/runtime/Collective.h"

#include <mutex>

namespace heddle {
struct Target;
}

namespace heddle::cpu {

class Profiler {
public:
  Profiler(const Job &job, const Target &target);

  /// Adds the last observer. What it counts arrives here when the cluster is destroyed.
  void observe(Cluster &cluster);
  /// Adds this launch to the profile of its kernel.
  void addTo(std::vector<KernelProfile> &profiles) const;

private:
  friend class Counter;

  const Job &job;
  const Target &target;
  std::mutex mutex;
  std::vector<LineProfile> bySite;
};

/// What one basic block does at one site, for each lane.
struct SiteWork {
  SiteId site = 0;
  int64_t operations = 0;
};
Collective countBlock(std::vector<SiteWork> work);

/// What each lane gives to countAccess().
struct LaneAccess {
  const std::byte *address;
  uint64_t bytes;
};
/// `alignment` is what the compiler knows of the addresses.
Collective countAccess(SiteId site, uint64_t alignment);

} // namespace heddle::cpu
