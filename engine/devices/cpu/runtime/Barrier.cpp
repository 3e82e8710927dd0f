#include "devices/cpu/runtime/Barrier.h"

#include "devices/cpu/runtime/Cluster.h"
#include "strings/Text.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

int countLive(std::span<const Subgroup> subgroups) {
  return std::ranges::count_if(subgroups, [](const Subgroup &each) { return each.live != 0; });
}

} // namespace

void Barrier::hold(CollectiveLanes &lanes) const {
  lanes.held = true;
  for (int lane : lanes)
    lanes.thread(lane).waitsFor = this;
}

void Barrier::arrive(CollectiveLanes &lanes, const Use &how) {
  use = how;
  arrivals.push_back({&lanes.subgroup, lanes.mask, how.waits});
  if (how.waits)
    hold(lanes);
  Cluster &cluster = *lanes.subgroup.cluster;
  if (how.isRelaxed)
    cluster.notify(&Observer::arrivedRelaxed, Lanes(lanes), this,
                   this == &cluster.barrier ? MemoryScope::Cluster : MemoryScope::Block);
  else if (how.fences)
    cluster.notify(&Observer::released, Lanes(lanes), this, *how.fences);
  completeIfFull();
}

void Barrier::wait(CollectiveLanes &lanes) {
  auto own = std::ranges::find(arrivals, &lanes.subgroup, &Arrival::subgroup);
  if (own == arrivals.end())
    return lanes.subgroup.cluster->notify(&Observer::acquired, Lanes(lanes), this);
  own->waits = true;
  own->lanes = lanes.mask;
  hold(lanes);
}

void Barrier::completeIfFull() {
  if (arrivals.empty())
    return;
  if (use.subgroups ? arrivals.size() < size_t(use.subgroups)
                    : std::ranges::count_if(arrivals, [](const Arrival &arrival) {
                        return arrival.subgroup->live != 0;
                      }) < countLive(scope))
    return;

  Cluster &cluster = *scope.front().cluster;
  cluster.notify(&Observer::completed, *this);
  if (use.combine)
    use.combine(*this);
  if (use.fences)
    cluster.notify(&Observer::advanced, this, false);
  for (const Arrival &arrival : arrivals) {
    if (!arrival.waits)
      continue;
    Lanes lanes{*arrival.subgroup, arrival.lanes};
    if (use.fences)
      cluster.notify(&Observer::acquired, lanes, this);
    for (int lane : lanes)
      lanes.thread(lane).waitsFor = nullptr;
    lanes.subgroup.ready |= lanes.mask;
  }
  arrivals.clear();
}

std::string Barrier::describe() const {
  return concat("a barrier that has ", arrivals.size(), " of its ",
                use.subgroups ? use.subgroups : countLive(scope), " subgroups");
}

} // namespace heddle::cpu
