#include "lowering/tensor/schedule/MatmulCost.h"

#include "lowering/gpu/KernelFacts.h"
#include "lowering/tensor/Alignment.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

// Fitted to an H100. The times are in cycles of one SM.
constexpr int64_t kLineBytes = 128;
constexpr double kLineCycles = 2.7;
constexpr double kLatencyCycles = 1400;
constexpr double kStepCycles = 24;
constexpr double kWgmmaBytesPerCycle = 4096;
/// Of a gathered line, and of an unaligned store, beside TMA's.
constexpr double kGatherCost = 1.5, kUnalignedCost = 3;
/// What each warp stores its results through.
constexpr int64_t kStagingBytes = 4096;

int64_t bytesOf(const Contraction::Factor &factor) { return elementBytes(factor.value.getType()); }

bool isScaled(const Schedule &schedule) {
  return schedule.intrinsic && schedule.intrinsic->isScaledMfma();
}

/// In elements.
int64_t stepDepth(const Schedule &schedule) {
  return schedule.tile[schedule.depth] * (isScaled(schedule) ? kScaleBlock : 1);
}

int64_t tilesAlong(const Plan &plan, const Schedule &schedule, int loop) {
  return llvm::divideCeil(plan.nest.likelyExtent(loop), schedule.tile[loop]);
}

/// The cache lines that TMA asks for in one step. Rows that start anywhere in a line mostly end in
/// the next. Those that TMA cannot take at all are padded to whole lines first.
double linesOf(const Plan &plan, const Schedule &schedule, const Contraction::Factor &factor,
               int own) {
  int across = contiguousLoop(plan, factor, schedule.depth) == own ? own : schedule.depth;
  int down = across == own ? schedule.depth : own;
  int64_t rowBytes = schedule.tile[across] * bytesOf(factor);
  int64_t slab = std::gcd(rowBytes, kLineBytes), start = slab;
  if (int64_t stride = plan.group.members.front().read(*factor.operand).stride(down);
      ShapedType::isStatic(stride) && stride * bytesOf(factor) % 16 == 0)
    start = std::gcd(stride * bytesOf(factor), slab);
  return schedule.tile[down] * double(rowBytes) / slab * (1 + double(slab - start) / kLineBytes);
}

/// A producer warp fetches while the others multiply, so the slowest part sets the pace.
double wgmmaStep(const Plan &plan, const Schedule &schedule, const Target &target, double blocks) {
  const Contraction &matmul = *plan.contraction;
  double perCycle = kWgmmaBytesPerCycle / bytesOf(matmul.lhs);
  int64_t rows = schedule.tile[schedule.row], columns = schedule.tile[schedule.column];
  double multiplying = rows * schedule.tile[schedule.depth] * (columns + 8) / perCycle;

  // Neighbouring blocks each fetch half of the larger factor, if they pair up.
  double left = linesOf(plan, schedule, matmul.lhs, schedule.row);
  double right = linesOf(plan, schedule, matmul.rhs, schedule.column);
  bool sharesRight = columns > rows || (columns == rows && schedule.rowsFirst);
  int64_t neighbours = tilesAlong(plan, schedule, sharesRight ? schedule.row : schedule.column);
  if (plan.gathersPixels)
    left *= kGatherCost;
  else if (std::fmod(blocks, 2) == 0 &&
           (neighbours == 2 || (neighbours > 2 && blocks > smCountOf(target))))
    (sharesRight ? right : left) /= 2;

  // A lone warpgroup leaves the tensor cores idle between its steps.
  if (schedule.threads() == 128)
    multiplying *= 1.05;
  int64_t room = target.maxSharedBytes - schedule.threads() / 32 * kStagingBytes;
  int64_t slots = std::clamp<int64_t>(room / stageBytes(plan, schedule), 2, schedule.stages);
  double fetching = (left + right) * kLineCycles, softMaximum = 0;
  // A slot is taken from the request until the matmul after its own has begun.
  double waiting = (kLatencyCycles + fetching + 1.5 * multiplying) / slots;
  for (double cycles : {multiplying, fetching, waiting})
    softMaximum += std::pow(cycles, 6);
  // Traffic costs power even where it is hidden.
  return (std::pow(softMaximum, 1.0 / 6) + 0.1 * fetching + kStepCycles) * perCycle;
}

/// The threads that multiply also make the copies.
double warpStep(const Schedule &schedule, const Target &target) {
  double rows = schedule.tile[schedule.row], columns = schedule.tile[schedule.column],
         depth = stepDepth(schedule);
  const Intrinsic *instruction = schedule.intrinsic;
  // What a warp loads from workgroup memory for each multiplication.
  double reloads = instruction ? 8 * (schedule.warpRows / rows + schedule.warpColumns / columns)
                               : 1.0 / schedule.threadTile[schedule.row] +
                                     1.0 / schedule.threadTile[schedule.column];
  double rate = instruction && target.features.wgmma ? 0.6 : 1;
  double traffic = (instruction ? 24 : 6) * (rows + columns) * depth;
  double step = rows * columns * depth * (1 + reloads) / rate + traffic + (instruction ? 1e5 : 4e3);
  // Too few warps or stages leave latency showing, and more than enough only cost memory.
  int enough = target.features.cpAsync ? 4 : 2;
  return step * (1 + 0.06 * std::max(enough - schedule.stages, 0) +
                 0.01 * std::max(schedule.stages - enough, 0) +
                 0.04 * std::abs(std::log2(schedule.threads() / 256.0)));
}

} // namespace

double estimateMatmul(const Plan &plan, const Schedule &schedule, const Target &target) {
  double blocks = 1, steps = 1;
  for (int loop : llvm::seq(plan.nest.size()))
    (plan.nest.loops[loop].isReduction ? steps : blocks) *= tilesAlong(plan, schedule, loop);
  const Intrinsic *instruction = schedule.intrinsic;
  double step = instruction && instruction->subgroups > 1
                    ? wgmmaStep(plan, schedule, target, blocks)
                    : warpStep(schedule, target);
  double storing =
      (instruction ? 256 : 16) * schedule.tile[schedule.row] * schedule.tile[schedule.column];
  // Each thread then copies single elements, and finds their rows by dividing.
  if (target.features.wgmma && hasUnalignedRows(plan.group.members.back().written(0).memoryType()))
    storing *= kUnalignedCost * 256 / schedule.threads() *
               (llvm::isPowerOf2_64(schedule.tile[schedule.column]) ? 1 : 1.5);
  return std::ceil(blocks / smCountOf(target)) * (steps * step + storing) *
         (schedule.rowsFirst ? 1 : 1.03);
}

int smCountOf(const Target &target) {
  return target.products.empty() ? 64 : target.products.front().smCount;
}

int64_t stageBytes(const Plan &plan, const Schedule &schedule) {
  auto along = [&](int loop, const Contraction::Factor &factor) {
    return schedule.tile[loop] * (isScaled(schedule) ? 1 : bytesOf(factor));
  };
  return stepDepth(schedule) * (along(schedule.row, plan.contraction->lhs) +
                                along(schedule.column, plan.contraction->rhs));
}

int contiguousLoop(const Plan &plan, const Contraction::Factor &factor, int depth) {
  Loops order = plan.nest.loopsByStride(plan.group.members.front().read(*factor.operand));
  return !factor.isStored() ? depth : order.empty() ? kNoLoop : order.back();
}

} // namespace heddle::tensors
