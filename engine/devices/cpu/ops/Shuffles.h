// Ops by which each lane takes a value from another.
#pragma once

#include "devices/cpu/runtime/Collective.h"

namespace heddle::cpu {

/// `findSource(lane, operands)` says which lane to read from, if any; the operands start with the
/// value.
/// The results are that lane's value, or else the lane's own, and then whether there was one.
template <typename Operands, typename FindSource>
Collective shuffleBy(FindSource findSource) {
  return {.run = [findSource](CollectiveLanes &lanes) {
    for (int lane : lanes) {
      auto operands = loadAs<Operands>(lanes.input(lane));
      std::optional<int> source = findSource(lane, operands);
      bool arrived = source && lanes.has(*source);
      if (source && !arrived)
        lanes.unsourced |= laneBit(lane);
      std::memcpy(lanes.output(lane), lanes.input(arrived ? *source : lane), sizeof operands.value);
      storeAs(lanes.output(lane) + sizeof operands.value, source.has_value());
    }
  }};
}

/// The lanes whose i1 first operand is set.
inline LaneMask ballotOf(const CollectiveLanes &lanes) {
  LaneMask set = 0;
  for (int lane : lanes)
    set |= LaneMask{loadAs<bool>(lanes.input(lane))} << lane;
  return set;
}

template <typename T>
void giveToAll(const CollectiveLanes &lanes, const T &result) {
  for (int lane : lanes)
    storeAs(lanes.output(lane), result);
}

} // namespace heddle::cpu
