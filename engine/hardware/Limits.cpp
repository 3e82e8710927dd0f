// What fits on a target: a launch, and blocks on an SM.
#include "hardware/Limits.h"

#include "strings/Text.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

int64_t roundUp(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

/// Saturates.
int64_t volume(const Extent3 &extents) {
  int64_t product = 1;
  for (int64_t extent : extents)
    if (__builtin_mul_overflow(product, extent, &product))
      return INT64_MAX;
  return product;
}

std::string shapeProblem(const Target &target, const LaunchShape &launch) {
  const auto &[grid, block, cluster, sharedBytes] = launch;
  auto describe = [](const char *what, const Extent3 &extents) {
    return concat("a ", what, " of ", join(extents, "x"));
  };
  for (auto [what, extents] : {std::pair{"grid", grid}, {"block", block}, {"cluster", cluster}})
    if (std::ranges::min(extents) < 1)
      return describe(what, extents) + " is empty; every size must be at least 1";

  if (volume(block) > target.maxThreadsPerBlock)
    return concat(describe("block", block), " has ", volume(block), " threads, but ", target.name,
                  " allows ", target.maxThreadsPerBlock);
  if (volume(cluster) > 1 && !target.features.clusters)
    return concat(describe("cluster", cluster), " needs sm_90 or later; ", target.name,
                  " has no clusters");
  if (volume(cluster) > target.maxClusterSize)
    return concat(describe("cluster", cluster), " has ", volume(cluster), " blocks, but ",
                  target.name, " allows ", target.maxClusterSize);
  for (int dim = 0; dim < 3; ++dim) {
    char axis = "xyz"[dim];
    if (block[dim] > target.maxBlock[dim])
      return concat(describe("block", block), " is too large: ", target.name, " allows ",
                    target.maxBlock[dim], " threads along ", axis);
    if (grid[dim] > target.maxGrid[dim])
      return concat(describe("grid", grid), " is too large: ", target.name, " allows ",
                    target.maxGrid[dim], " blocks along ", axis);
    if (grid[dim] > largestGrid(target, block)[dim])
      return concat(describe("grid", grid), " is too large: ", target.name, " allows ", UINT32_MAX,
                    " threads in all along ", axis);
    if (grid[dim] % cluster[dim])
      return concat(describe("grid", grid), " blocks does not divide into clusters of ",
                    join(cluster, "x"));
  }
  return "";
}

} // namespace

Extent3 largestGrid(const Target &target, const Extent3 &block) {
  Extent3 grid = target.maxGrid;
  // An AMD dispatch counts threads, in 32 bits.
  for (int dim = 0; dim < 3 && target.isAmd(); ++dim)
    grid[dim] = std::min<int64_t>(grid[dim], UINT32_MAX / block[dim]);
  return grid;
}

std::optional<LimitViolation> checkLaunch(const Target &target, const LaunchShape &launch) {
  if (std::string problem = shapeProblem(target, launch); !problem.empty())
    return LimitViolation{Code::LaunchLimit, problem};
  if (launch.sharedBytes < 0 || launch.sharedBytes > target.maxSharedBytes)
    return LimitViolation{Code::SharedMemoryLimit,
                          concat("a block needs ", launch.sharedBytes,
                                 " bytes of workgroup memory, but ", target.name, " has ",
                                 target.maxSharedBytes)};
  return std::nullopt;
}

std::optional<Occupancy> occupancy(const Target &target, int64_t threadsPerBlock,
                                   int registersPerThread, int64_t sharedBytes) {
  if (!target.maxThreadsPerSm || threadsPerBlock < 1)
    return std::nullopt;
  int64_t subgroups = roundUp(threadsPerBlock, target.subgroupSize) / target.subgroupSize;
  int64_t maxSubgroups = target.maxThreadsPerSm / target.subgroupSize;

  Occupancy result{.blocksPerSm = int(maxSubgroups / subgroups), .limitedBy = "threads"};
  auto limit = [&](int64_t blocks, const char *reason) {
    if (blocks < result.blocksPerSm)
      result = {.blocksPerSm = int(blocks), .limitedBy = reason};
  };
  // On AMD the limit is the number of barriers, and a block of one subgroup needs none.
  if (target.isNvidia() || subgroups > 1)
    limit(target.maxBlocksPerSm, "blocks");
  if (registersPerThread > 0) {
    // Each SIMD has its own register file, and a subgroup cannot straddle two.
    int64_t perSubgroup = roundUp(registersPerThread, target.registerGranule) * target.subgroupSize;
    int64_t perSimd = target.registersPerSm / target.simdsPerSm / perSubgroup;
    limit(perSimd * target.simdsPerSm / subgroups, "registers");
  }
  if (int64_t bytes = roundUp(sharedBytes + target.reservedSharedBytes, 128); bytes > 0)
    limit(target.sharedBytesPerSm / bytes, "shared memory");
  result.fraction = double(result.blocksPerSm * subgroups) / maxSubgroups;
  return result;
}

} // namespace heddle
