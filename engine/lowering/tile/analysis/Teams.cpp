#include "lowering/tile/analysis/Teams.h"

#include "dialects/tile/Hopper.h"

#include <set>

using namespace mlir;

namespace heddle::tile {
namespace {

/// The range that some ids make, if they are evenly spaced.
std::optional<AxisRange> rangeOf(const char *axis, const std::set<int64_t> &ids) {
  AxisRange range{axis, int64_t(ids.size()), *ids.begin()};
  if (ids.size() > 1)
    range.stride = *std::next(ids.begin()) - range.offset;
  for (auto [step, id] : llvm::enumerate(ids))
    if (id != range.offset + step * range.stride)
      return std::nullopt;
  return range;
}

} // namespace

ValueAnalysis analyzeTeams(gpu::GPUFuncOp kernel, const Target &target) {
  auto team = kernel->getAttrOfType<IntegerAttr>(kTeamThreads);
  return {KnownLaunch::of(kernel), target, Moment::Any,
          team ? std::max<int64_t>(team.getInt(), 1) : INT64_MAX};
}

Scope convergence(ValueAnalysis &values, Block *place) {
  Scope scope = values.reach(place).convergence;
  // Where that cannot be proved, a tile op is the program's word that its team is all there.
  place->walk([&](TileOp op) { scope = std::max(scope, std::min(op.getScope(), Scope::Cta)); });
  return scope;
}

TeamViews viewTeams(ValueAnalysis &values, Block *place, Scope scope) {
  llvm::BitVector active = values.reach(place).threads;
  int64_t lanes = values.teamSize(Scope::Warp);
  if (active.none())
    return {};
  int64_t warpsPerGroup =
      scope == Scope::Warpgroup ? values.teamSize(scope) / lanes : active.size();
  std::set<int64_t> laneIds, warpIds, groupIds;
  for (unsigned thread : active.set_bits()) {
    laneIds.insert(thread % lanes);
    warpIds.insert(thread / lanes % warpsPerGroup);
    groupIds.insert(thread / lanes / warpsPerGroup);
  }
  auto lane = rangeOf("lane", laneIds), warp = rangeOf("warp", warpIds);
  auto group = rangeOf("warpgroup", groupIds);
  if (!lane || !warp || !group || lane->extent * warp->extent * group->extent != active.count())
    return {};
  switch (scope) {
  case Scope::Thread:
    return {{}, {*lane, *warp}};
  case Scope::Warp:
    return {{*lane}, {*warp}};
  case Scope::Warpgroup:
    return {{*lane, *warp}, {*group}};
  default:
    return {{*lane, *warp}, {}};
  }
}

} // namespace heddle::tile
