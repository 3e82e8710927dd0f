#include "devices/cpu/sanitizer/Ordering.h"

#include "devices/cpu/runtime/Cluster.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

/// How many addresses of atomics are told apart, in a cluster and in a launch.
constexpr size_t mostAtomics = 1 << 12, mostPublications = 1 << 16;

/// Further addresses count as one. That bounds the memory, and can only hide a race.
template <typename Map>
const void *keyIn(const Map &map, size_t limit, const void *address) {
  return map.size() < limit || map.contains(address) ? address : nullptr;
}

} // namespace

void Clock::learn(Agent first, Fences fences, Moment time, LaneMask mask) {
  size_t end = 2 * (size_t{first} + std::bit_width(mask));
  if (end > known.size())
    known.resize(end);
  Moment shared = fences.shared ? time : 0, global = fences.global ? time : 0;
  auto raise = [=](Moment *slots) {
    slots[0] = std::max(slots[0], shared);
    slots[1] = std::max(slots[1], global);
  };
  Moment *slots = known.data() + 2 * size_t{first};
  // A whole subgroup is the usual case, and this loop is vectorised.
  if (int count = std::countr_one(mask); mask == firstLanes(count))
    for (ptrdiff_t agent = 0; agent < count; ++agent)
      raise(slots + 2 * agent);
  else
    for (ptrdiff_t agent : EachLane{mask})
      raise(slots + 2 * agent);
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
  merge(lanes).learn(lanes.subgroup.threads[0]->indexInCluster, fences, tick(), lanes.mask);
}

void Ordering::release(Lanes lanes, const void *object, Fences fences) {
  if (!fences.shared && !fences.global)
    return;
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
  phase.clock->learn(firstLane, fences, waits ? now() + 1 : tick(), lanes.mask);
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
    phase.clock->learn(*object.agent, {}, time);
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
  if (auto found = atomics.find(keyIn(atomics, mostAtomics, address)); found != atomics.end()) {
    const AtomicRelease &last = found->second;
    Clock &clock = merge(laneOf(thread));
    clock.join(*last.clock);
    clock.learn(last.agent, {}, last.time);
  }
  if (region == Region::Global) {
    Timeline::Publication last =
        timeline.publications.lookup(keyIn(timeline.publications, mostPublications, address));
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
    Timeline::Publication &last =
        timeline.publications[keyIn(timeline.publications, mostPublications, address)];
    last = {cluster.index, time, last.cluster == cluster.index ? last.earlier : last.latest};
  }
  AtomicRelease &last = atomics[keyIn(atomics, mostAtomics, address)];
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
