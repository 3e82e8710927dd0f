// Lists the tiles and blocks of a reduction, by their distance from the default's.
#include "lowering/tensor/schedule/Schedule.h"

#include <map>

using namespace mlir;

namespace heddle::tensors {
namespace {

constexpr int64_t kMostElementsPerThread = 64;

SmallVector<int64_t> sizesAlong(const Nest &nest, int loop) {
  SmallVector<int64_t> sizes{1};
  while (loop != kNoLoop && sizes.back() < nest.likelyExtent(loop))
    sizes.push_back(2 * sizes.back());
  return sizes;
}

} // namespace

std::vector<Schedule> reductionSchedules(const Plan &plan, const Target &target) {
  Schedule usual = choosePlainSchedule(plan, target);
  if (usual.strategy != Strategy::Tiles || plan.nest.reductionLoops().empty())
    return {};
  auto doublings = [](int64_t a, int64_t b) { return std::abs(std::log2(double(a) / b)); };
  int64_t usualRows = usual.row == kNoLoop ? 1 : usual.tile[usual.row];
  std::multimap<double, Schedule> found{{0, usual}};
  for (int64_t threads = target.subgroupSize; threads <= target.maxThreadsPerBlock; threads *= 2)
    for (int64_t rows : sizesAlong(plan.nest, usual.row))
      for (int64_t columns : sizesAlong(plan.nest, usual.column)) {
        double distance = doublings(threads, usual.threads()) + doublings(rows, usualRows) +
                          doublings(columns, usual.tile[usual.column]);
        // Narrower rows would use only a part of each sector.
        bool isNarrow = columns < std::min<int64_t>(usual.tile[usual.column], 16);
        if (distance == 0 || isNarrow || rows * columns < threads ||
            rows * columns > kMostElementsPerThread * threads)
          continue;
        Schedule &schedule = found.emplace(distance, usual)->second;
        schedule.block[0] = threads;
        schedule.tile[usual.column] = columns;
        if (usual.row != kNoLoop)
          schedule.tile[usual.row] = rows;
      }
  std::vector<Schedule> ranked;
  llvm::append_range(ranked, llvm::make_second_range(found));
  return ranked;
}

} // namespace heddle::tensors
