#include "lowering/tensor/schedule/Schedule.h"

#include "dialects/ElementTypes.h"
#include "lowering/iree/Instructions.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

constexpr int64_t kThreads = 256;
/// Of a tile without a matmul: four to eight for each thread.
constexpr int64_t kTileElements = 2048;
/// Of rows that stay in registers: a thread's share of a long one, and the smallest block.
constexpr int64_t kRowElementsPerThread = 32, kRowThreads = 128;
/// A block gives up rows until the grid is at least this large.
constexpr int64_t kBusyGrid = 256;

int64_t fitted(const Nest &nest, int loop, int64_t most) {
  return std::min<int64_t>(llvm::PowerOf2Ceil(nest.likelyExtent(loop)), most);
}

int lastExcept(const Loops &loops, int other) {
  for (int loop : llvm::reverse(loops))
    if (loop != other)
      return loop;
  return kNoLoop;
}

/// The input that most of the traffic goes to.
const IndexedOperand &largestAccess(const Nest &nest) {
  return *llvm::max_element(nest.accesses, [&](const IndexedOperand &a, const IndexedOperand &b) {
    return nest.loopsByStride(a).size() < nest.loopsByStride(b).size();
  });
}

/// The columns run along memory. The rows do too for an operand that is transposed.
void tileElementwise(const Plan &plan, Schedule &schedule) {
  const Nest &nest = plan.nest;
  Loops order = nest.loopsByStride(plan.group.members.back().written(0));
  schedule.column = order.back();
  schedule.row = lastExcept(order, schedule.column);
  int64_t widest = kTileElements;
  for (const IndexedOperand &access : nest.accesses)
    if (Loops own = nest.loopsByStride(access); own.size() > 1 && own.back() != schedule.column) {
      schedule.row = own.back();
      widest = 64;
    }
  int64_t columns = schedule.tile[schedule.column] = fitted(nest, schedule.column, widest);
  if (schedule.row != kNoLoop)
    schedule.tile[schedule.row] = fitted(nest, schedule.row, kTileElements / columns);
}

/// One axis is parallel, if any loop is, and the other is the longest reduction.
void tileReduction(const Plan &plan, Schedule &schedule) {
  const Nest &nest = plan.nest;
  Loops order = nest.loopsByStride(largestAccess(nest));
  int reduced = nest.longest(nest.reductionLoops());
  int kept = lastExcept(nest.parallelLoops(), kNoLoop);
  for (int loop : order)
    kept = nest.loops[loop].isReduction ? kept : loop;
  bool reducesRows = !order.empty() && order.back() == kept && !plan.group.revisitsRows();
  schedule.row = reducesRows ? reduced : kept;
  schedule.column = reducesRows ? kept : reduced;
  int64_t columns = fitted(nest, schedule.column, reducesRows ? 64 : kTileElements);
  schedule.tile[schedule.column] = columns;
  if (schedule.row == kNoLoop)
    return;
  // The rows of a matrix-vector product share the vector, and keep more loads under way.
  bool sharesOperand = !reducesRows && !plan.group.revisitsRows() &&
                       llvm::any_of(nest.accesses, [&](const IndexedOperand &access) {
                         return access.uses(reduced) && !access.uses(kept);
                       });
  int64_t &rows = schedule.tile[schedule.row] = fitted(
      nest, schedule.row, std::max<int64_t>(kTileElements * (sharesOperand ? 4 : 1) / columns, 1));
  while (!reducesRows && rows > 1 && rows * columns > kThreads &&
         nest.likelyExtent(kept) / rows < kBusyGrid)
    rows /= 2;
}

/// A row that is read again gets as few threads as can hold it, so that a short one needs no
/// barrier, and as little padding as their 16-byte accesses allow.
void tileRevisitedRows(const Plan &plan, Schedule &schedule, const Target &target) {
  constexpr int64_t kRun = 8;
  int64_t length = plan.nest.extent(schedule.column);
  // A longer one is read again from the cache, in equal parts.
  int64_t longest = target.maxThreadsPerBlock * kRowElementsPerThread;
  int64_t run = ShapedType::isDynamic(length) ? kRun : std::gcd(length, kRun);
  length = ShapedType::isDynamic(length)
               ? kTileElements
               : llvm::divideCeil(length, llvm::divideCeil(length, longest));
  int64_t team = llvm::PowerOf2Ceil(llvm::divideCeil(length, kRowElementsPerThread + run));
  team = std::min(std::max<int64_t>(team, target.subgroupSize), target.maxThreadsPerBlock);
  int64_t columns = schedule.tile[schedule.column] =
      length < team * kRun ? llvm::PowerOf2Ceil(length) : llvm::alignTo(length, team * run);
  int64_t threads = std::max(team, kRowThreads), rows = 1;
  if (schedule.row != kNoLoop) {
    int64_t most = llvm::bit_floor<uint64_t>(kTileElements / columns);
    rows = fitted(plan.nest, schedule.row, std::max(most, threads / team));
    while (rows > 1 && rows * columns > threads * kRun &&
           plan.nest.likelyExtent(schedule.row) / rows < kBusyGrid)
      rows /= 2;
    schedule.tile[schedule.row] = rows;
  }
  schedule.block[0] =
      std::clamp<int64_t>(llvm::PowerOf2Ceil(rows * columns), target.subgroupSize, threads);
}

int64_t threadsFor(const Schedule &schedule, const Target &target) {
  return std::clamp<int64_t>(llvm::product_of(schedule.tile), target.subgroupSize, kThreads);
}

bool suitsTileKernel(const Plan &plan) {
  if (!plan.group.suitsTiles())
    return false;
  if (plan.group.root().getNumReductionLoops() == 0)
    return !plan.nest.parallelLoops().empty();
  return matchAccumulation(plan.group.root()) && !plan.nest.reductionLoops().empty();
}

} // namespace

Plan planFor(Group group) {
  Plan plan{group, group.nest()};
  if (group.suitsTiles())
    plan.contraction = matchContraction(group.root());
  return plan;
}

void mergeLoops(Plan &plan, function_ref<bool(int)> mayGo) {
  // Merging may reorder a reduction's steps, which only an accumulation does not mind.
  bool mayReorder = matchAccumulation(plan.group.root()).has_value();
  if (plan.group.suitsTiles() && !plan.group.readsLoopIndices())
    plan.nest.mergeLoops([&](int loop) {
      return mayGo(loop) && (mayReorder || !plan.nest.loops[loop].isReduction);
    });
}

void joinImageRows(Plan &plan) {
  constexpr int64_t kRowsOfMma = 64;
  const std::optional<Contraction> &conv = plan.contraction;
  if (!conv || !conv->isConvolution || !conv->lhs.isStored() || plan.group.readsLoopIndices())
    return;
  Nest &nest = plan.nest;
  IndexedOperand image = plan.group.members.front().read(*conv->lhs.operand);
  int row = nest.innermost(conv->m);
  int64_t width = nest.likelyExtent(row);
  Loops order = nest.loopsByStride(image);
  // With more than this a tile is full enough, and worth keeping TMA for.
  if (order.empty() || order.back() != nest.longest(conv->k) ||
      width >= 0.7 * llvm::alignTo(width, kRowsOfMma))
    return;
  Nest joined = nest;
  joined.mergeLoops([&](int loop) { return loop != row && llvm::is_contained(conv->m, loop); },
                    image);
  // Other loops than the row's may have met, which nothing would take apart.
  auto isUnchanged = [&](int loop) {
    return loop == row || joined.extent(loop) == 1 ||
           joined.loops[loop].absorbed == nest.loops[loop].absorbed;
  };
  plan.gathersPixels = joined.loops[row].absorbed != nest.loops[row].absorbed &&
                       llvm::all_of(llvm::seq(nest.size()), isUnchanged);
  if (plan.gathersPixels)
    nest = joined;
}

void mergeForDefault(Plan &plan, const Target &target) {
  mergeLoops(plan);
  Plan joined = plan;
  joinImageRows(joined);
  if (joined.gathersPixels && !matmulSchedules(joined, target).empty())
    plan = joined;
}

Type accumulatorTypeOf(const Plan &plan) {
  return accumulatorType(getElementTypeOrSelf(plan.group.root().getDpsInits().front()));
}

bool takesFactors(const Intrinsic &instruction, const Contraction &matmul) {
  if (instruction.isScaledMfma() && matmul.withinBlock == kNoLoop)
    return false;
  auto typeOf = [&](const Contraction::Factor &factor) {
    return getElementTypeOrSelf(instruction.isScaledMfma() ? factor.operand->get() : factor.value);
  };
  MLIRContext *context = matmul.lhs.value.getContext();
  return typeOf(matmul.lhs) == registerType(context, instruction.a().type) &&
         typeOf(matmul.rhs) == registerType(context, instruction.b().type);
}

bool canBeColumnMajor(const Intrinsic &instruction) {
  return instruction.b().layout && iree::exchangedForm(instruction);
}

Schedule chooseSchedule(const Plan &plan, const Target &target) {
  if (std::vector<Schedule> products = matmulSchedules(plan, target); !products.empty())
    return products.front();
  return choosePlainSchedule(plan, target);
}

Schedule choosePlainSchedule(const Plan &plan, const Target &target) {
  if (!suitsTileKernel(plan))
    return chooseThreadSchedule(plan.nest, outputLoops(plan), target);
  Schedule schedule{.strategy = Strategy::Tiles};
  schedule.tile.assign(plan.nest.size(), 1);
  if (plan.group.root().getNumReductionLoops() == 0)
    tileElementwise(plan, schedule);
  else
    tileReduction(plan, schedule);
  schedule.block[0] = threadsFor(schedule, target);
  if (plan.group.revisitsRows())
    tileRevisitedRows(plan, schedule, target);
  return schedule;
}

Schedule chooseThreadSchedule(const Nest &nest, ArrayRef<int> order, const Target &target) {
  Schedule schedule;
  schedule.tile.assign(nest.size(), 1);
  schedule.threadTile = schedule.tile;
  int64_t left = kThreads;
  for (int loop : llvm::reverse(order))
    left /= schedule.tile[loop] = fitted(nest, loop, left);
  schedule.block[0] = threadsFor(schedule, target);
  return schedule;
}

Loops outputLoops(const Plan &plan) {
  Loops order;
  for (AffineExpr position : plan.group.members.front().written(0).map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(position);
        loop && plan.nest.extent(loop.getPosition()) != 1)
      order.push_back(loop.getPosition());
  return order;
}

} // namespace heddle::tensors
