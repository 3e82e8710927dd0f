#include "devices/cpu/sanitizer/Clock.h"

#include <algorithm>

namespace heddle::cpu {

void Frontier::learn(Agent first, Fences fences, Moment time, LaneMask mask) {
  size_t end = 2 * (size_t{first} + std::bit_width(mask));
  if (end > ends.size())
    ends.resize(end);
  Moment shared = fences.shared ? time : 0, global = fences.global ? time : 0;
  auto raise = [=](Moment *slots) {
    slots[0] = std::max(slots[0], shared);
    slots[1] = std::max(slots[1], global);
  };
  Moment *slots = ends.data() + 2 * size_t{first};
  // A whole subgroup is the usual case, and this loop is vectorised.
  if (int count = std::countr_one(mask); mask == firstLanes(count))
    for (ptrdiff_t agent = 0; agent < count; ++agent)
      raise(slots + 2 * agent);
  else
    for (ptrdiff_t agent : EachLane{mask})
      raise(slots + 2 * agent);
}

void Frontier::join(const Frontier &other, Fences fences) {
  if (fences.global)
    otherClusters = std::max(otherClusters, other.otherClusters);
  ends.resize(std::max(ends.size(), other.ends.size()));
  if (fences.shared && fences.global)
    std::transform(other.ends.begin(), other.ends.end(), ends.begin(), ends.begin(),
                   [](Moment a, Moment b) { return std::max(a, b); });
  else
    for (size_t slot = fences.global; slot < other.ends.size(); slot += 2)
      ends[slot] = std::max(ends[slot], other.ends[slot]);
}

void Frontier::intersect(const Frontier &other) {
  otherClusters = std::min(otherClusters, other.otherClusters);
  ends.resize(std::min(ends.size(), other.ends.size()));
  std::transform(ends.begin(), ends.end(), other.ends.begin(), ends.begin(),
                 [](Moment a, Moment b) { return std::min(a, b); });
}

void Clock::join(const Clock &other) {
  done.join(other.done);
  proxyFenced.resize(std::max(proxyFenced.size(), other.proxyFenced.size()));
  for (size_t memory = 0; memory < other.proxyFenced.size(); ++memory)
    proxyFenced[memory].join(other.proxyFenced[memory]);
}

} // namespace heddle::cpu
