// The release and acquire patterns that PTX and LLVM have in common. The data is ordered if the
// read sees the write, or a later update, and all four scopes include both threads:
//
//   store data                      relaxed read of the flag
//   release fence                   acquire fence
//   relaxed write of the flag       load data
//
// An atomic that releases or acquires needs no fence beside it.
// A barrier may lie between a fence and its atomic, so that every thread fences and one signals.
#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/sanitizer/Ordering.h"

namespace heddle::cpu {
namespace {

/// How many addresses of atomics are told apart, in a cluster and in a launch.
constexpr size_t kMostAtomics = 1 << 12, kMostPublications = 1 << 16;

/// Further addresses count as one. That bounds the memory, and can only hide a race.
template <typename Map, typename Key>
Key keyIn(const Map &map, size_t limit, Key key) {
  return map.size() < limit || map.contains(key) ? key : Key();
}

/// Tells apart the subgroups or the blocks of a cluster.
int groupOf(const Thread &thread, MemoryScope scope) {
  return scope == MemoryScope::Subgroup ? thread.indexInCluster - thread.lane()
         : scope == MemoryScope::Block  ? thread.block().registers.rank
                                        : 0;
}

} // namespace

template <typename Visit>
void Ordering::forEachLevel(MemoryScope narrowest, MemoryScope widest, Visit visit) {
  for (int scope = int(narrowest); scope <= int(widest); ++scope)
    if (cluster.job.program.usesScope[scope])
      visit(MemoryScope(scope), levels[scope]);
}

void Ordering::Release::addTo(Clock &target, bool withClock) const {
  if (withClock)
    target.join(*clock);
  target.done.learn(agent, sharedFence, sharedEnd);
  target.done.learn(agent, globalFence, globalEnd);
  target.done.otherClusters = std::max(target.done.otherClusters, otherClusters);
}

void Ordering::add(Release &to, const Release &more) {
  uint64_t version = more.clock->version;
  if (!to.clock) {
    to = more;
    to.added = version;
  } else {
    more.addTo(unshare(to.clock), /*withClock=*/std::exchange(to.added, version) != version);
  }
}

void Ordering::fence(const Thread &thread, MemoryOrder order, Fences fences) {
  Agent agent = thread.indexInCluster;
  if (order.acquires)
    forEachLevel(MemoryScope::Subgroup, order.scope, [&](MemoryScope, Level &level) {
      acquire(laneOf(thread), &level);
      if (auto own = level.observed.find(agent); own != level.observed.end()) {
        own->second.addTo(merge(laneOf(thread)));
        level.observed.erase(own);
      }
    });
  if (!order.releases)
    return;
  const Clock &clock = clockOf(thread);
  Moment time = tick();
  forEachLevel(MemoryScope::Subgroup, order.scope, [&](MemoryScope, Level &level) {
    if (level.lastFenced != clock.version) {
      level.fenced.join(clock.done, fences);
      level.lastFenced = fences == Fences{} ? clock.version : 0;
    }
    level.fenced.learn(agent, fences, time);
    level.partIsOf = 0;
  });
}

Ordering::Release Ordering::fencedFor(const Thread &thread, Level &level) {
  if (level.fenced.ends.empty())
    return {};
  Agent agent = thread.indexInCluster;
  ClockRef clock = clocks[agent];
  if (clock->version != level.lastFenced) {
    if (std::exchange(level.partIsOf, clock->version) != clock->version) {
      level.fencedPart = copyOf(*clock);
      level.fencedPart->done.intersect(level.fenced);
    }
    clock = level.fencedPart;
  }
  return {clock, agent, level.fenced.endOf(agent, Region::Shared),
          level.fenced.endOf(agent, Region::Global)};
}

void Ordering::writeAtomically(const Thread &thread, const void *address, Region region,
                               MemoryOrder order) {
  forEachLevel(MemoryScope::Subgroup, order.scope, [&](MemoryScope scope, Level &level) {
    Agent agent = thread.indexInCluster;
    Release release = order.releases ? Release{clocks[agent], agent, now() + 1, now() + 1}
                                     : fencedFor(thread, level);
    if (!release.clock)
      return;
    Moment time = tick();
    add(level.published[keyIn(level.published, kMostAtomics,
                              std::pair(address, groupOf(thread, scope)))],
        release);
    if (scope != MemoryScope::Device || region != Region::Global)
      return;
    uint64_t version = release.clock->version;
    release.addTo(*released, /*withClock=*/std::exchange(lastReleased, version) != version);
    Timeline::Publication &last =
        timeline.publications[keyIn(timeline.publications, kMostPublications, address)];
    last = {cluster.index, time, last.cluster == cluster.index ? last.earlier : last.latest};
  });
}

void Ordering::readAtomically(const Thread &thread, const void *address, Region region,
                              MemoryOrder order) {
  forEachLevel(MemoryScope::Subgroup, order.scope, [&](MemoryScope scope, Level &level) {
    Release found = level.published.lookup(
        keyIn(level.published, kMostAtomics, std::pair(address, groupOf(thread, scope))));
    if (scope == MemoryScope::Device && region == Region::Global) {
      Timeline::Publication last =
          timeline.publications.lookup(keyIn(timeline.publications, kMostPublications, address));
      found.otherClusters = last.cluster == cluster.index ? last.earlier : last.latest;
      if (!found.clock && found.otherClusters > clockOf(thread).done.otherClusters)
        found.clock = blank;
    }
    if (!found.clock)
      return;
    if (order.acquires)
      return found.addTo(merge(laneOf(thread)));
    add(level.observed[thread.indexInCluster], found);
    hasObservations = true;
  });
}

void Ordering::arriveRelaxed(Lanes lanes, const void *object, MemoryScope scope) {
  ClockRef &phase = objects[object].open.clock;
  forEachLevel(scope, MemoryScope::Device, [&](MemoryScope, Level &level) {
    uint64_t added = 0;
    for (int lane : lanes)
      if (Release release = fencedFor(lanes.thread(lane), level); release.clock) {
        if (!phase)
          phase = copyOf(*blank);
        uint64_t version = release.clock->version;
        release.addTo(*phase, /*withClock=*/std::exchange(added, version) != version);
      }
  });
}

void Ordering::waitRelaxed(const Thread &thread, const void *object) {
  if (const ClockRef &phase = objects[object].ended.clock)
    forEachLevel(MemoryScope::Block, MemoryScope::Device, [&](MemoryScope, Level &level) {
      add(level.observed[thread.indexInCluster], {phase});
      hasObservations = true;
    });
}

void Ordering::passOnObservations(Lanes lanes) {
  for (Level &level : levels)
    for (int lane : lanes)
      if (auto own = level.observed.find(lanes.thread(lane).indexInCluster);
          own != level.observed.end()) {
        Object &all = objects[&level];
        if (!all.ended.clock)
          all.ended.clock = blank;
        own->second.addTo(unshare(all.ended.clock));
        all.acquirer = 0;
        level.observed.erase(own);
      }
  hasObservations =
      std::ranges::any_of(levels, [](const Level &level) { return !level.observed.empty(); });
}

} // namespace heddle::cpu
