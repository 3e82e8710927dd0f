#include "devices/cpu/sanitizer/Ordering.h"

#include "devices/cpu/runtime/Cluster.h"

#include <algorithm>

namespace heddle::cpu {

const Timeline::Turn &turnAt(const std::vector<Timeline::Turn> &turns, Moment time) {
  return *std::prev(std::ranges::upper_bound(turns, time, {}, &Timeline::Turn::start));
}

Ordering::Ordering(Timeline &timeline, Cluster &cluster)
    : timeline(timeline), cluster(cluster), blank(copyOf(Clock())), clocks(cluster.threads.size()) {
  blank->done.ends.resize(2 * clocks.size());
}

ClockRef Ordering::copyOf(const Clock &clock) {
  ClockRef copy(new Clock(clock));
  copy->version = ++timeline.versions;
  return copy;
}

Clock &Ordering::unshare(ClockRef &clock) {
  if (clock->UseCount() > 1)
    clock = copyOf(*clock);
  else
    clock->version = ++timeline.versions;
  return *clock;
}

Moment Ordering::tick() {
  if (timeline.now == ~Moment{0})
    cluster.abort(cluster.diagnostic(Code::InputLimit, 0,
                                     "the launch synchronises more than 2^32 times, which is more "
                                     "than --sanitize can follow"));
  return ++timeline.now;
}

void Ordering::start() {
  std::ranges::fill(clocks, blank);
  objects.clear();
  levels.fill(Level());
  hasObservations = false;
  lastProxyFence = {};
  nextAgent = clocks.size();
  lastReleased = 0;
  released = cluster.job.program.readsAtomically ? copyOf(Clock()) : nullptr;
  started = tick();
}

void Ordering::resume() {
  if (!timeline.turns.empty() && timeline.turns.back().cluster == cluster.index)
    return;
  turnStarted = now() == started ? started : tick();
  timeline.turns.push_back({turnStarted, cluster.index, released});
}

Agent Ordering::agentOf(const void *object) {
  std::optional<Agent> &agent = objects[object].agent;
  if (!agent)
    agent = nextAgent++;
  return *agent;
}

bool Ordering::coversEarlierTurn(const Thread &thread, Agent agent, Region region,
                                 Moment time) const {
  const Timeline::Turn &turn = turnAt(timeline.turns, time);
  const Frontier &done = clockOf(thread).done;
  if (turn.cluster == cluster.index)
    return agent == Agent(thread.indexInCluster) || done.covers(agent, region, time);
  return time < done.otherClusters && turn.released &&
         turn.released->done.covers(agent, region, time);
}

Clock &Ordering::merge(Lanes lanes) {
  ClockRef *own = &clocks[lanes.subgroup.threads[0]->indexInCluster];
  Clock *first = own[lanes.first().lane()].get();
  unsigned sharers = 0;
  for (int lane : lanes)
    sharers += own[lane].get() == first;
  if (sharers == std::popcount(lanes.mask) && sharers == first->UseCount()) {
    first->version = ++timeline.versions;
    return *first;
  }
  ClockRef merged = copyOf(*first);
  uint64_t joined = first->version;
  for (int lane : lanes) {
    if (std::exchange(joined, own[lane]->version) != own[lane]->version)
      merged->join(*own[lane]);
    own[lane] = merged;
  }
  return *merged;
}

void Ordering::synchronize(Lanes lanes, Fences fences) {
  if (!fences.shared && !fences.global)
    return;
  if (hasObservations)
    passOnObservations(lanes);
  merge(lanes).done.learn(lanes.subgroup.threads[0]->indexInCluster, fences, tick(), lanes.mask);
}

void Ordering::release(Lanes lanes, const void *object, Fences fences) {
  if (!fences.shared && !fences.global)
    return;
  if (hasObservations)
    passOnObservations(lanes);
  Phase &phase = objects[object].open;
  Agent firstLane = lanes.subgroup.threads[0]->indexInCluster;
  const Clock *last = nullptr;
  for (int lane : lanes) {
    const Clock *clock = clocks[firstLane + lane].get();
    if (std::exchange(last, clock) == clock ||
        (!phase.includes.empty() && phase.includes.back() == clock->version))
      continue;
    if (phase.clock)
      phase.clock->join(*clock);
    else
      phase.clock = copyOf(*clock);
    phase.includes.push_back(clock->version);
  }
  // Lanes that wait do nothing until advance() ticks. Fewer ticks make packed records narrower.
  bool waits = lanes.first().waitsFor == object;
  phase.clock->done.learn(firstLane, fences, waits ? now() + 1 : tick(), lanes.mask);
}

void Ordering::releaseWork(const void *object, const void *agent) {
  Phase &phase = objects[object].open;
  if (!phase.clock)
    phase.clock = copyOf(*blank);
  phase.clock->done.learn(agentOf(agent), {}, tick());
}

void Ordering::advance(const void *address, bool keepsEarlierPhases) {
  Object &object = objects[address];
  Phase phase = std::exchange(object.open, Phase());
  if (!phase.clock)
    phase.clock = copyOf(*blank);
  if (keepsEarlierPhases && object.ended.clock)
    phase.clock->join(*object.ended.clock);
  Moment time = tick();
  if (object.agent)
    phase.clock->done.learn(*object.agent, {}, time);
  object.ended = std::move(phase);
  object.acquirer = 0;
}

void Ordering::acquire(Lanes lanes, const void *address) {
  Object &object = objects[address];
  if (!object.ended.clock)
    return;
  ClockRef *own = &clocks[lanes.subgroup.threads[0]->indexInCluster];
  for (int lane : lanes) {
    if (own[lane]->version != object.acquirer) {
      object.acquirer = own[lane]->version;
      object.acquired = object.ended.clock;
      if (!std::ranges::count(object.ended.includes, object.acquirer)) {
        object.acquired = copyOf(*own[lane]);
        object.acquired->join(*object.ended.clock);
      }
    }
    own[lane] = object.acquired;
  }
}

void Ordering::retire(Lanes lanes, const void *agent, Moment moment, Fences fences) {
  merge(lanes).done.learn(agentOf(agent), fences, moment);
}

void Ordering::fenceProxy(const Thread &thread, ProxyFence fence) {
  ClockRef &own = clocks[thread.indexInCluster];
  size_t memory =
      fence.isForOwnBlock && cluster.blocks.size() > 1 ? 1 + thread.block().registers.rank : 0;
  LastProxyFence &last = lastProxyFence;
  if (last.subgroup != thread.subgroup || last.version != own->version || last.fence != fence) {
    last = {thread.subgroup, own->version, fence, copyOf(*own)};
    last.result->proxyFenced.resize(std::max(own->proxyFenced.size(), memory + 1));
    last.result->proxyFenced[memory].join(own->done, fence.fences);
  }
  own = last.result;
  own->version = ++timeline.versions;
  own->proxyFenced[memory].learn(thread.indexInCluster, fence.fences, tick());
}

bool Ordering::isProxyFenced(const Thread &thread, Agent agent, Moment time,
                             const void *address) const {
  auto covers = [&](const Clock &clock, size_t memory, Region region) {
    return memory < clock.proxyFenced.size() &&
           clock.proxyFenced[memory].covers(agent, region, time);
  };
  const Clock &clock = clockOf(thread);
  if (size_t offset = static_cast<const std::byte *>(address) - cluster.shared.data();
      offset < cluster.shared.size())
    return covers(clock, 0, Region::Shared) ||
           covers(clock, 1 + offset / kSharedWindowBytes, Region::Shared);
  const Timeline::Turn &turn = turnAt(timeline.turns, time);
  if (turn.cluster == cluster.index)
    return covers(clock, 0, Region::Global);
  // The fence may come before that cluster's release, or after this one's acquire.
  return (turn.released && covers(*turn.released, 0, Region::Global)) ||
         (!clock.proxyFenced.empty() && time < clock.proxyFenced[0].otherClusters);
}

} // namespace heddle::cpu
