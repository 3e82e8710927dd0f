#include "devices/cpu/runtime/Collective.h"

#include "devices/cpu/runtime/Cluster.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

bool joins(const Gathering &gathering, const Collective *op, LaneMask members) {
  return gathering.members == members &&
         (gathering.op == op || (op->family && gathering.op->family == op->family));
}

bool hasAll(const Gathering &gathering, LaneMask lanes) { return !(lanes & ~gathering.arrived); }

[[gnu::noinline]] void execute(Subgroup &subgroup, Gathering &slot) {
  Gathering gathering = slot;
  slot = subgroup.gatherings.back();
  subgroup.gatherings.pop_back();

  const Collective &op = *gathering.op;
  CollectiveLanes lanes{{subgroup, gathering.arrived}, op.outputOffset};
  Cluster &cluster = *subgroup.cluster;
  cluster.notify(&Observer::gathered, op, lanes, gathering.required);
  if (op.run)
    op.run(lanes);
  cluster.notify(&Observer::executed, op, lanes);
  if (!lanes.held)
    subgroup.ready |= lanes.mask;
}

[[gnu::noinline]] Gathering &findOrOpen(Subgroup &subgroup, const Gathering &wanted) {
  for (Gathering &gathering : subgroup.gatherings)
    if (joins(gathering, wanted.op, wanted.members) &&
        (gathering.order == wanted.order || wanted.op->family))
      return gathering;
  return subgroup.gatherings.emplace_back(wanted);
}

} // namespace

void gather(Thread &thread, const Collective *op, LaneMask members, LaneMask required,
            uint32_t order) {
  Subgroup &subgroup = *thread.subgroup;
  LaneMask own = laneBit(thread.lane());
  // PTX leaves this undefined, but hardware runs the converged lanes, and programs count on it.
  if (!(members & own)) [[unlikely]] {
    members = kAllLanes;
    required = 0;
  }
  thread.registers.site = op->site;

  Gathering *gathering = subgroup.gatherings.data();
  if (subgroup.gatherings.empty() || gathering->op != op || gathering->members != members ||
      gathering->order != order)
    gathering = &findOrOpen(subgroup, {op, members, required, 0, order});
  gathering->arrived |= own;
  if (hasAll(*gathering, members & subgroup.live))
    execute(subgroup, *gathering);
  subgroup.cluster->suspend(thread);
}

bool reconverge(Subgroup &subgroup, bool force) {
  Gathering *best = nullptr;
  auto rank = [&](const Gathering &gathering) {
    return std::pair(!hasAll(gathering, gathering.required & subgroup.live), gathering.order);
  };
  for (Gathering &gathering : subgroup.gatherings) {
    if (hasAll(gathering, gathering.members & subgroup.live)) {
      execute(subgroup, gathering);
      return true;
    }
    // Lanes that are away may still come to an op that cannot do without them.
    if (gathering.op->kind == Collective::Kind::Barrier || (gathering.required & subgroup.away))
      continue;
    if (!best || rank(gathering) < rank(*best))
      best = &gathering;
  }
  if (!best || (subgroup.away && !force))
    return false;
  execute(subgroup, *best);
  return true;
}

} // namespace heddle::cpu
