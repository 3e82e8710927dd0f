// Barriers among whole subgroups. The lanes of each one gather first, as for any collective.
#pragma once

#include "devices/cpu/runtime/Observer.h"

#include <span>

namespace heddle::cpu {

struct Barrier : Waitable {
  struct Arrival {
    Subgroup *subgroup;
    LaneMask lanes;
    bool waits;
  };
  struct Use {
    /// How many subgroups complete it; 0 for all of `scope` that have not returned.
    int subgroups = 0;
    bool waits = true;
    /// Nothing for a rendezvous that orders no memory.
    std::optional<Fences> fences = Fences{};
    /// Whether an arrival releases only what a fence before it has.
    bool isRelaxed = false;
    /// Whether all threads of the scope have to come, and by this very op, as for gpu.barrier.
    bool uniform = false;
    /// Called with all the arrivals, before they go on.
    void (*combine)(const Barrier &) = nullptr;
  };

  std::span<Subgroup> scope;
  std::vector<Arrival> arrivals;
  /// As the latest arrival gave it.
  Use use;

  void arrive(CollectiveLanes &lanes, const Use &how);
  /// The second half of a barrier whose arrival did not wait.
  void wait(CollectiveLanes &lanes);
  /// To be called when a subgroup of the scope has returned.
  void completeIfFull();
  std::string describe() const override;

private:
  void hold(CollectiveLanes &lanes) const;
};

} // namespace heddle::cpu
