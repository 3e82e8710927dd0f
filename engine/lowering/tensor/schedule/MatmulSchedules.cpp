// Lists the schedules of a matmul that fit a target.
#include "dialects/ElementTypes.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tensor/schedule/MatmulCost.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

constexpr int64_t kMostAccumulatorRegisters = 128;
constexpr int64_t kMostFmaRegisters = 64;
/// What a thread has beside a producer warp, by the number of warpgroups that multiply.
constexpr int64_t kWarpgroupRegisters[] = {0, 232, 232, 160, 112};
constexpr int64_t kSmRegisters = 65536, kBesideAccumulator = 32;
constexpr int kMostWgmmaStages = 8;
constexpr int64_t kLongSide = 4096;

class Search {
public:
  Search(const Plan &plan, const Target &target)
      : plan(plan), nest(plan.nest), matmul(*plan.contraction), target(target),
        lhsBytes(elementBytes(matmul.lhs.value.getType())),
        rhsBytes(elementBytes(matmul.rhs.value.getType())),
        accBytes(elementBytes(accumulatorTypeOf(plan))) {
    base.strategy = Strategy::Product;
    base.tile.assign(nest.size(), 1);
    base.row = nest.innermost(matmul.m);
    base.column = nest.innermost(matmul.n);
    base.depth = matmul.isConvolution ? nest.longest(matmul.k) : nest.innermost(matmul.k);
    base.promoted = {matmul.lhs.operand->getOperandNumber(),
                     matmul.rhs.operand->getOperandNumber()};
    base.rowsFirst = true;
  }

  std::vector<Schedule> run() {
    // A single row or column is a reduction, in which no element is used twice. But TMA streams a
    // large matrix faster than threads do.
    bool streams = target.features.wgmma && lhsBytes == 2 && !matmul.isConvolution &&
                   nest.extent(base.column) >= kLongSide &&
                   nest.extent(base.depth) >= kLongSide / 4;
    if ((nest.extent(base.row) == 1 && !streams) || nest.extent(base.column) == 1)
      return {};
    std::vector<const Intrinsic *> intrinsics = scaledIntrinsics();
    if (intrinsics.empty()) {
      intrinsics = usableIntrinsics();
    } else {
      base.depth = nest.innermost(matmul.blocks());
      base.tile[matmul.withinBlock] = kScaleBlock;
    }
    for (int64_t rows : {256, 192, 128, 64, 32, 16})
      for (int64_t columns : {256, 192, 128, 96, 64, 32, 16, 224, 160, 48})
        if (isSensible(base.row, rows, 64) && isSensible(base.column, columns, 32))
          for (int64_t threads : {256, 128, 384, 512, 64}) {
            if (!intrinsics.empty() && wouldMissTensorMemory(rows, columns, threads))
              continue;
            // These widths serve to fill the last wave of a kernel that has its SM to itself.
            if (llvm::is_contained({224, 160, 48}, columns) &&
                (!target.features.wgmma || plan.gathersPixels))
              continue;
            // The threads that multiply also gather, and have to share the rows evenly.
            if (plan.gathersPixels && (threads > 256 || !llvm::isPowerOf2_64(rows)))
              continue;
            Schedule schedule = base;
            schedule.tile[base.row] = rows;
            schedule.tile[base.column] = columns;
            schedule.block[0] = threads;
            if (intrinsics.empty())
              addMultiplyAdds(schedule);
            for (const Intrinsic *intrinsic : intrinsics)
              addWith(*intrinsic, schedule);
          }
    // A short search should see many tiles, and not every variation of the one that looks best.
    std::map<std::array<int64_t, 3>, int> seen;
    std::multimap<double, Schedule> spread;
    for (auto &[time, each] : found) {
      int earlier = seen[{each.tile[base.row], each.tile[base.column], each.threads()}]++;
      spread.emplace(time * (1 + 0.03 * earlier), std::move(each));
    }
    std::vector<Schedule> ranked;
    llvm::append_range(ranked, llvm::make_second_range(spread));
    return ranked;
  }

private:
  /// A tile of which half or more is padding, unless it is small anyway.
  bool isSensible(int loop, int64_t tile, int64_t small) const {
    return tile <= small || tile < 2 * nest.likelyExtent(loop);
  }

  /// The tile level takes tcgen05 where it can, whatever instruction a chosen schedule names.
  bool wouldMissTensorMemory(int64_t rows, int64_t columns, int64_t threads) const {
    return target.features.tcgen05 && accBytes == 4 &&
           (threads != 256 || (rows != 64 && rows != 128) || columns < 32);
  }

  bool runsAlongDepth(const Contraction::Factor &factor) const {
    return contiguousLoop(plan, factor, base.depth) == base.depth;
  }

  bool accumulatorFits(const Intrinsic &instruction, const Schedule &schedule) const {
    int64_t registers = schedule.tile[base.row] * schedule.tile[base.column] * accBytes / 4;
    // Past 256 threads, an SM's registers run out before a thread's do.
    if (instruction.subgroups == 1)
      return llvm::isPowerOf2_64(schedule.threads()) &&
             registers <= kMostAccumulatorRegisters * std::min<int64_t>(schedule.threads(), 256);
    // One instruction's accumulators have to fit before the producer has handed over its registers.
    if (instruction.n * accBytes / 8 + kBesideAccumulator >
        kSmRegisters / (schedule.threads() + 128))
      return false;
    // wgmma keeps its factors in memory, so only what is loaded or computed needs registers too.
    bool onlyStores = plan.group.members.size() == 1 && plan.group.startOf(0) &&
                      matmul.lhs.isStored() && matmul.rhs.isStored();
    return registers <= schedule.threads() * (kWarpgroupRegisters[schedule.threads() / 128] -
                                              kBesideAccumulator * (onlyStores ? 1 : 3));
  }

  std::vector<const Intrinsic *> scaledIntrinsics() const {
    std::vector<const Intrinsic *> usable;
    if (matmul.withinBlock != kNoLoop && accumulatorTypeOf(plan).isF32())
      for (const Intrinsic &each : allIntrinsics())
        if (each.isScaledMfma() && each.runsOn(target) && takesFactors(each, matmul))
          usable.push_back(&each);
    return usable;
  }

  std::vector<const Intrinsic *> usableIntrinsics() const {
    auto a = toElementType(matmul.lhs.value.getType()),
         b = toElementType(matmul.rhs.value.getType()), c = toElementType(accumulatorTypeOf(plan));
    std::vector<const Intrinsic *> all;
    if (a && b && c)
      all = mmasFor(target, *a, *b, *c);
    // wgmma transposes only 16-bit operands.
    bool suitsWgmma = lhsBytes == 2 || (runsAlongDepth(matmul.lhs) && runsAlongDepth(matmul.rhs));
    auto isOutdone = [&](const Intrinsic *each) {
      return llvm::any_of(all, [&](const Intrinsic *other) {
        return other->family == each->family && other->m == each->m && other->n == each->n &&
               other->k > each->k;
      });
    };
    std::vector<const Intrinsic *> usable;
    for (const Intrinsic *each : all)
      if (!each->hasScales() && each->family != Family::VirtualMfma && !isOutdone(each) &&
          each->subgroupSize == target.subgroupSize && (each->subgroups == 1 || suitsWgmma))
        usable.push_back(each);
    return usable;
  }

  /// With the grid of warps whose parts are nearest to square, which loads the least.
  void addWith(const Intrinsic &instruction, Schedule schedule) {
    int64_t rows = schedule.tile[base.row], columns = schedule.tile[base.column];
    int64_t teams = schedule.threads() / (instruction.subgroupSize * instruction.subgroups);
    // A thin product is bound by memory, and only a block of this size gets TMA without wgmma.
    bool missesTma = target.features.wgmma && instruction.subgroups == 1 &&
                     schedule.threads() != 256 && nest.likelyExtent(base.row) <= 32 &&
                     nest.likelyExtent(base.column) >= kLongSide;
    if (missesTma || !accumulatorFits(instruction, schedule))
      return;
    int64_t leastLoads = INT64_MAX;
    for (int64_t down = teams; down >= 1; down /= 2) {
      int64_t across = teams / down, loads = rows / down + columns / across;
      // One wgmma is as wide as the tile, and the warpgroups lie one above the other.
      if (instruction.subgroups > 1 && (columns != instruction.n || across > 1))
        continue;
      if (rows % (down * instruction.m) || columns % (across * instruction.n) ||
          loads >= leastLoads)
        continue;
      leastLoads = loads;
      schedule.intrinsic = &instruction;
      schedule.warpRows = down * instruction.subgroups;
      schedule.warpColumns = across;
    }
    if (schedule.intrinsic && instruction.isScaledMfma())
      addBlockDepths(schedule);
    else if (schedule.intrinsic)
      addDepths(schedule, instruction.k, {128, 64, 256, 32});
  }

  void addMultiplyAdds(Schedule schedule) {
    int64_t rows = schedule.tile[base.row], columns = schedule.tile[base.column];
    int64_t each = rows * columns / schedule.threads();
    if (!llvm::all_of(std::array{rows, columns, schedule.threads(), each}, llvm::isPowerOf2_64) ||
        each * accBytes / 4 > kMostFmaRegisters)
      return;
    schedule.threadTile.assign(nest.size(), 1);
    int64_t across = std::min<int64_t>(columns, 1 << (llvm::Log2_64(each) + 1) / 2);
    schedule.threadTile[base.column] = across;
    schedule.threadTile[base.row] = each / across;
    addDepths(schedule, 1, {64, 128, 32});
  }

  void addBlockDepths(Schedule schedule) {
    int64_t fewest = schedule.intrinsic->k / kScaleBlock;
    for (int64_t blocks : {fewest, 2 * fewest}) {
      schedule.tile[base.depth] = blocks;
      if (isSensible(base.depth, blocks, fewest) &&
          stageBytes(plan, schedule) <= target.maxSharedBytes)
        found.emplace(estimateMatmul(plan, schedule, target), schedule);
    }
  }

  void addDepths(Schedule schedule, int64_t multiple, ArrayRef<int64_t> rowBytes) {
    for (int64_t bytes : rowBytes) {
      int64_t depth = schedule.tile[base.depth] = bytes / std::max(lhsBytes, rhsBytes);
      if (depth == 0 || depth % multiple ||
          (bytes > 32 && !isSensible(base.depth, depth, multiple)))
        continue;
      for (int stages : stagesThatFit(schedule))
        for (bool rowsFirst : {true, false}) {
          schedule.stages = stages;
          schedule.rowsFirst = rowsFirst;
          found.emplace(estimateMatmul(plan, schedule, target), schedule);
        }
    }
  }

  SmallVector<int> stagesThatFit(const Schedule &schedule) const {
    int most = target.maxSharedBytes / stageBytes(plan, schedule);
    // Without asynchronous copies, the further stages wait in registers.
    if (!target.features.cpAsync)
      return most ? SmallVector<int>{2, 1} : SmallVector<int>();
    SmallVector<int> stages{4, 3, 6, 2};
    // A block that has its SM to itself may as well fill the memory.
    if (schedule.intrinsic && schedule.intrinsic->subgroups > 1) {
      most = std::min(most, kMostWgmmaStages);
      stages = {most - 1, most};
      if (most > 5)
        stages.push_back(4);
    }
    llvm::erase_if(stages, [&](int count) { return count < 2 || count > most; });
    return stages;
  }

  const Plan &plan;
  const Nest &nest;
  const Contraction &matmul;
  const Target &target;
  int64_t lhsBytes, rhsBytes, accBytes;
  Schedule base;
  std::multimap<double, Schedule> found;
};

} // namespace

std::vector<Schedule> matmulSchedules(const Plan &plan, const Target &target) {
  return plan.contraction ? Search(plan, target).run() : std::vector<Schedule>();
}

} // namespace heddle::tensors
