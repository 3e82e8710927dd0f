#include "session/worker/tuner/Estimate.h"

#include "lowering/tensor/schedule/MatmulCost.h"

using namespace mlir;
using namespace heddle::tensors;

namespace heddle::tuner {
namespace {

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

Work workOf(const Nest &nest, const Schedule &schedule, ArrayRef<int64_t> extents) {
  Work work{.stages = schedule.stages};
  if (const Intrinsic *instruction = schedule.intrinsic) {
    work.rate = instruction->subgroups > 1 ? Work::Rate::Wgmma : Work::Rate::Matrix;
    work.bits = bitWidth(instruction->a().type);
  }
  for (auto [index, loop] : llvm::enumerate(nest.loops)) {
    if (loop.extent == 1)
      continue;
    double extent = extents[index];
    for (int outer : loop.absorbed)
      extent *= extents[outer];
    (loop.isReduction ? work.steps : work.blocks) *= std::ceil(extent / schedule.tile[index]);
  }
  return work;
}

double estimateSeconds(const KernelProfile &sample, Work sampled, Work whole,
                       const Target &target) {
  double instructions = 0, operations = 0, bankPasses = 0, sectors = 0;
  for (const LineProfile &line : sample.lines) {
    instructions += line.instructions;
    operations += line.operations;
    bankPasses += line.bankPasses;
    sectors += line.sectorsFetched;
  }
  double rate = whole.rate == Work::Rate::Scalar
                    ? kScalarOperations
                    : (whole.rate == Work::Rate::Wgmma ? kWgmmaOperations : kMatrixOperations) *
                          16 / whole.bits;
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
  double step = slowest + (all - slowest + kLatencyCycles) / (resident * whole.stages);
  return kLaunchSeconds + perSm * whole.steps * step / kCyclesPerSecond;
}

} // namespace heddle::tuner
