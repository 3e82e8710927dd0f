#include "session/worker/tuner/Estimate.h"

#include "lowering/tensor/schedule/MatmulCost.h"

using namespace mlir;
using namespace heddle::tensors;

namespace heddle::tuner {
namespace {

constexpr int64_t kSampledExtent = 256;
constexpr double kCyclesPerSecond = 1.7e9;
constexpr double kLaunchSeconds = 3e-6;
// For one SM in one cycle.
constexpr double kGlobalBytes = 32;
constexpr double kScalarOperations = 256;
constexpr double kMatrixOperations = 2048;
constexpr double kWgmmaOperations = 4096;
/// From a load's issue to its data.
constexpr double kLatencyCycles = 500;

} // namespace

Work workOf(const Plan &plan, ArrayRef<int64_t> extents) {
  Work work;
  for (auto [index, loop] : llvm::enumerate(plan.nest.loops)) {
    if (loop.extent == 1)
      continue;
    double extent = extents[index];
    for (int outer : loop.absorbed)
      extent *= extents[outer];
    (loop.isReduction ? work.steps : work.blocks) *= std::ceil(extent / plan.schedule.tile[index]);
  }
  return work;
}

SmallVector<int64_t> sampleExtents(const Group &group, ArrayRef<int64_t> extents) {
  Plan plan = planFor(group);
  SmallVector<int64_t> sample(extents.size(), 1);
  // Inner loops first, so that those that can be merged still can be.
  for (const Loops &loops : {plan.contraction->m, plan.contraction->n, plan.contraction->k}) {
    int64_t room = kSampledExtent;
    for (int loop : llvm::reverse(loops))
      room = llvm::divideCeil(room, sample[loop] = std::min(extents[loop], room));
  }
  return sample;
}

double estimateSeconds(const KernelProfile &sample, Work sampled, Work whole,
                       const Schedule &schedule, const Target &target) {
  double instructions = 0, operations = 0, bankPasses = 0, sectors = 0;
  for (const LineProfile &line : sample.lines) {
    instructions += line.instructions;
    operations += line.operations;
    bankPasses += line.bankPasses;
    sectors += line.sectorsFetched;
  }
  const Intrinsic *instruction = schedule.intrinsic;
  double rate = !instruction                 ? kScalarOperations
                : instruction->subgroups > 1 ? kWgmmaOperations
                                             : kMatrixOperations;
  if (instruction)
    rate *= 16.0 / bitWidth(instruction->a().type);
  // CDNA's SIMDs take four cycles over 64 lanes.
  double issueRate = target.subgroupSize == 64 ? 1 : std::max(target.simdsPerSm, 1);
  std::array cycles{instructions / issueRate, operations / rate, bankPasses,
                    sectors * sample.sectorBytes / kGlobalBytes};
  double count = sampled.blocks * sampled.steps;
  double slowest = *llvm::max_element(cycles) / count, all = llvm::sum_of(cycles) / count;

  double perSm = std::ceil(whole.blocks / smCountOf(target));
  std::optional<Occupancy> room =
      occupancy(target, sample.threadsPerBlock, 0, sample.sharedBytesPerBlock);
  double resident = std::clamp<double>(room ? room->blocksPerSm : 1, 1, std::min(perSm, 4.0));
  double step = slowest + (all - slowest + kLatencyCycles) / (resident * schedule.stages);
  return kLaunchSeconds + perSm * whole.steps * step / kCyclesPerSecond;
}

} // namespace heddle::tuner
