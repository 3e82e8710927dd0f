// Barriers and subgroup ops that threads do not reach together.
#include "devices/cpu/sanitizer/Checker.h"
#include "strings/Text.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

std::string namesOf(LaneMask lanes) {
  return (std::has_single_bit(lanes) ? "lane " : "lanes ") + toRanges(lanes);
}

/// Null for a lane that has returned.
const Thread *liveThread(const Subgroup &subgroup, int lane) {
  return subgroup.live & laneBit(lane) ? subgroup.threads[lane] : nullptr;
}

bool isBeside(const Thread *thread, const Thread &first) {
  return thread && thread->site() == first.site() &&
         trailerOf(*thread).watched->route == trailerOf(first).watched->route;
}

/// Where a thread is that is not beside the first one at a barrier.
struct Elsewhere {
  enum Kind : uint8_t { Returned, OtherBarrier, OtherWay, OtherIteration };
  Kind kind;
  SiteId site = 0;
  auto operator<=>(const Elsewhere &) const = default;

  static Elsewhere of(const Thread *thread, const Thread &first) {
    if (!thread)
      return {Returned};
    if (thread->site() != first.site())
      return {OtherBarrier, thread->site()};
    const Route &route = trailerOf(*thread).watched->route,
                &wanted = trailerOf(first).watched->route;
    auto [own, other] = std::ranges::mismatch(route, wanted);
    // Recursion can make one route the start of the other.
    if (own == route.end())
      return {OtherWay, route.empty() ? 0 : route.back().site};
    return {other != wanted.end() && own->site == other->site ? OtherIteration : OtherWay,
            own->site};
  }

  Note describe(const std::vector<int> &threads, const Program &program) const {
    bool one = threads.size() == 1;
    std::string who = (one ? "thread " : "threads ") + toRanges(threads);
    if (kind == Returned)
      return {who + (one ? " has" : " have") + " returned", {}};
    return {concat(who, one ? " waits" : " wait",
                   kind == OtherBarrier ? " at this one instead"
                   : kind == OtherWay   ? " at the same op, but came another way, through here"
                                        : " at the same op, but in another iteration of this loop"),
            program.sites[site]};
  }
};

} // namespace

void enterStep(Thread &thread, SiteId site) { trailerOf(thread).watched->route.push_back({site}); }
void beginIteration(Thread &thread) { ++trailerOf(thread).watched->route.back().iteration; }
void leaveStep(Thread &thread) { trailerOf(thread).watched->route.pop_back(); }

void Checker::reportAbsentLanes(const Collective &op, Lanes lanes, LaneMask absent) {
  sanitizer.report(Code::DivergentBarrier, op.site, op.site, [&] {
    const Subgroup &subgroup = lanes.subgroup;
    Diagnostic finding = cluster.diagnostic(
        Code::DivergentBarrier, op.site,
        concat("this '", op.name, "' needs ", namesOf(absent), " of subgroup ", subgroup.index,
               " of block ", toText(subgroup.block->registers.id), ", but is reached only by ",
               namesOf(lanes.mask)));
    if (LaneMask waiting = absent & subgroup.live) {
      Thread &other = Lanes{lanes.subgroup, waiting}.first();
      finding.notes.push_back({concat("lane ", other.lane(), " waits here instead"),
                               cluster.job.program.sites[other.site()]});
    } else {
      finding.notes.push_back({"the others have returned", {}});
    }
    return finding;
  });
}

void Checker::completed(const Barrier &barrier) {
  if (!barrier.use.uniform)
    return;
  const Barrier::Arrival &arrival = barrier.arrivals.front();
  const Thread &first = Lanes{*arrival.subgroup, arrival.lanes}.first();
  if (std::ranges::all_of(barrier.scope, [&](const Subgroup &subgroup) {
        for (int lane : EachLane{subgroup.present})
          if (!isBeside(liveThread(subgroup, lane), first))
            return false;
        return true;
      }))
    return;

  sanitizer.report(Code::DivergentBarrier, first.site(), first.site(), [&] {
    std::map<Elsewhere, std::vector<int>> absent;
    int count = 0, present = 0;
    for (const Subgroup &subgroup : barrier.scope)
      for (int lane : EachLane{subgroup.present}) {
        if (const Thread *thread = liveThread(subgroup, lane); isBeside(thread, first))
          ++present;
        else
          absent[Elsewhere::of(thread, first)].push_back(count);
        ++count;
      }
    const BlockRegisters &block = first.block().registers;
    Diagnostic finding = cluster.diagnostic(
        Code::DivergentBarrier, first.site(),
        concat("only ", present, " of the ", count, " threads of ",
               &barrier == &cluster.barrier ? "cluster " + toText(block.clusterId)
                                            : "block " + toText(block.id),
               " reach this barrier together"));
    for (const auto &[place, threads] : absent)
      finding.notes.push_back(place.describe(threads, cluster.job.program));
    return finding;
  });
}

} // namespace heddle::cpu
