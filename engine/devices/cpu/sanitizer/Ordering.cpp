#include "devices/cpu/sanitizer/Ordering.h"

#include "devices/cpu/runtime/Cluster.h"

#include <algorithm>

namespace heddle::cpu {

void Clock::learn(Agent agent, Fences fences, Moment time) {
  size_t slot = 2 * agent;
  if (slot >= known.size())
    known.resize(slot + 2);
  if (fences.shared)
    known[slot] = std::max(known[slot], time);
  if (fences.global)
    known[slot + 1] = std::max(known[slot + 1], time);
}

void Clock::join(const Clock &other) {
  otherClusters = std::max(otherClusters, other.otherClusters);
  known.resize(std::max(known.size(), other.known.size()));
  std::transform(other.known.begin(), other.known.end(), known.begin(), known.begin(),
                 [](Moment a, Moment b) { return std::max(a, b); });
}

const Timeline::Turn &turnAt(const std::vector<Timeline::Turn> &turns, Moment time) {
  return *std::prev(std::ranges::upper_bound(turns, time, {}, &Timeline::Turn::start));
}

Ordering::Ordering(Timeline &timeline, Cluster &cluster)
    : timeline(timeline), cluster(cluster), blank(copyOf(Clock())), clocks(cluster.threads.size()) {
  blank->known.resize(2 * clocks.size());
}

ClockRef Ordering::copyOf(const Clock &clock) {
  ClockRef copy(new Clock(clock));
  copy->version = ++timeline.versions;
  return copy;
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
  atomics.clear();
  proxyFenced.known.clear();
  nextAgent = clocks.size();
  lastReleased = lastFenced = 0;
  released = cluster.job.program.readsAtomically ? copyOf(Clock()) : nullptr;
  started = tick();
}

void Ordering::resume() {
  if (!timeline.turns.empty() && timeline.turns.back().cluster == cluster.index)
    return;
  turnStarted = tick();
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
  const Clock &clock = clockOf(thread);
  if (turn.cluster == cluster.index)
    return agent == Agent(thread.indexInCluster) || clock.covers(agent, region, time);
  return time < clock.otherClusters && turn.released && turn.released->covers(agent, region, time);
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
  Clock &clock = merge(lanes);
  Moment time = tick();
  Agent firstLane = lanes.subgroup.threads[0]->indexInCluster;
  for (int lane : lanes)
    clock.learn(firstLane + lane, fences, time);
}

void Ordering::release(Lanes lanes, const void *object, Fences fences) {
  if (!fences.shared && !fences.global)
    return;
  Phase &phase = objects[object].open;
  Moment time = tick();
  Agent firstLane = lanes.subgroup.threads[0]->indexInCluster;
  for (int lane : lanes) {
    const Clock &clock = *clocks[firstLane + lane];
    if (phase.includes.empty() || phase.includes.back() != clock.version) {
      if (phase.clock)
        phase.clock->join(clock);
      else
        phase.clock = copyOf(clock);
      phase.includes.push_back(clock.version);
    }
    phase.clock->learn(firstLane + lane, fences, time);
  }
}

void Ordering::advance(const void *address, bool keepsEarlierPhases) {
  Object &object = objects[address];
  Phase phase = std::exchange(object.open, Phase());
  if (!phase.clock)
    phase.clock = copyOf(*blank);
  if (keepsEarlierPhases && object.ended.clock)
    phase.clock->join(*object.ended.clock);
  if (object.agent)
    phase.clock->learn(*object.agent, {}, tick());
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

void Ordering::retire(Lanes lanes, const void *agent, Moment moment) {
  merge(lanes).learn(agentOf(agent), {}, moment);
}

void Ordering::acquireAtomically(const Thread &thread, const void *address, Region region) {
  if (auto found = atomics.find(address); found != atomics.end()) {
    const AtomicRelease &last = found->second;
    Clock &clock = merge(laneOf(thread));
    clock.join(*last.clock);
    clock.learn(last.agent, {}, last.time);
  }
  if (region == Region::Global) {
    Timeline::Publication last = timeline.publications.lookup(address);
    Moment time = last.cluster == cluster.index ? last.earlier : last.latest;
    if (time > clockOf(thread).otherClusters)
      merge(laneOf(thread)).otherClusters = time;
  }
}

void Ordering::releaseAtomically(const Thread &thread, const void *address, Region region) {
  Agent agent = thread.indexInCluster;
  ClockRef clock = clocks[agent];
  Moment time = tick();
  if (region == Region::Global) {
    if (std::exchange(lastReleased, clock->version) != clock->version)
      released->join(*clock);
    released->learn(agent, {}, time);
    Timeline::Publication &last = timeline.publications[address];
    last = {cluster.index, time, last.cluster == cluster.index ? last.earlier : last.latest};
  }
  AtomicRelease &last = atomics[address];
  if (last.clock && !clock->covers(last.agent, region, last.time - 1)) {
    clock = copyOf(*clock);
    clock->join(*last.clock);
    clock->learn(last.agent, {}, last.time);
  }
  last = {clock, agent, time};
}

void Ordering::fenceProxy(const Thread &thread) {
  const Clock &clock = clockOf(thread);
  if (std::exchange(lastFenced, clock.version) != clock.version)
    proxyFenced.join(clock);
  proxyFenced.learn(thread.indexInCluster, {}, tick());
}

} // namespace heddle::cpu
