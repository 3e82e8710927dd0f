// How a group's loops are split over blocks, warps and threads. A config says it, or Heddle
// chooses.
#pragma once

#include "hardware/Intrinsic.h"
#include "lowering/tensor/Body.h"
#include "lowering/tensor/Group.h"

namespace heddle::tensors {

enum class Strategy : uint8_t {
  /// tile.mma in a loop over the depth.
  Product,
  /// The body on register tiles, with tile.reduce at the end if there is a reduction.
  Tiles,
  /// The body on scalars, each thread with its own outputs. Suits every op.
  Threads,
};

enum class Denormals : uint8_t { Keep, PreserveSign, PositiveZero };

struct Spread {
  int loop = kNoLoop;
  int64_t count = 1;
};

struct Schedule {
  Strategy strategy = Strategy::Threads;
  Extent3 block{1, 1, 1};
  /// In elements, for each loop: a block's share of a parallel one, a step of a reduction.
  llvm::SmallVector<int64_t> tile;
  /// A thread's share of each parallel loop. Empty leaves that to layout inference.
  llvm::SmallVector<int64_t> threadTile;
  /// The loops that lanes and warps are spread along, the fastest first. For a kernel with no
  /// matrix instruction; what these leave open is filled in along the tile's last axis first.
  llvm::SmallVector<Spread> lanes, warps;
  /// How many tiles a block takes in turn along each parallel loop. May be empty.
  llvm::SmallVector<int64_t> turns;
  /// Each loop runs to a multiple of this. May be empty.
  llvm::SmallVector<int64_t> padding;
  /// The loops along the axes of a tile. Only a matmul has a `depth` besides the other two.
  int row = kNoLoop, column = kNoLoop, depth = kNoLoop;
  /// Whether neighbouring blocks differ in their rows rather than their columns.
  bool rowsFirst = false;
  Denormals denormals = Denormals::Keep;

  /// Null for multiply-adds.
  const Intrinsic *intrinsic = nullptr;
  /// Whether it computes the transposed accumulators, from exchanged operands.
  bool isColumnMajor = false;
  /// The grid of warps over a matmul's tile.
  int64_t warpRows = 1, warpColumns = 1;
  /// Whether the tile level has to keep to those, or may find a better instruction and grid.
  bool isBinding = false;
  /// The root's operands that go through workgroup memory, by number. Its output stands for the
  /// sums.
  llvm::SmallVector<int64_t> promoted;
  bool swizzles = true;
  /// Steps of the depth whose operands are under way at once.
  int stages = 1;

  int64_t threads() const { return block[0] * block[1] * block[2]; }
  int64_t turnsAlong(int loop) const { return turns.empty() ? 1 : turns[loop]; }
  bool promotes(mlir::OpOperand *operand) const {
    return llvm::is_contained(promoted, operand->getOperandNumber());
  }
};

/// All that a kernel is made from.
struct Plan {
  Group group;
  Nest nest;
  /// Set if the root is one and the group suits tiles.
  std::optional<Contraction> contraction;
  Schedule schedule;
  /// Whether a convolution's row loop runs on over rows and images, though its image does not.
  bool gathersPixels = false;
};

/// With no schedule yet.
Plan planFor(Group group);

/// Like Nest::mergeLoops, unless the group has to tell its loops apart.
void mergeLoops(Plan &plan, llvm::function_ref<bool(int)> mayGo = [](int) { return true; });

/// For a convolution with its channels last, whose image rows would leave much of a tile empty. The
/// plan then has to get Strategy::Product.
void joinImageRows(Plan &plan);
/// Merges all that may be, for an op that has no config.
void mergeForDefault(Plan &plan, const Target &target);

/// The type in which a matmul is summed when no intrinsic says otherwise.
mlir::Type accumulatorTypeOf(const Plan &plan);

/// Whether the factors have the scales that the instruction needs, if it needs any, and its types.
bool takesFactors(const Intrinsic &instruction, const Contraction &matmul);
/// Whether the instruction has a form that gives the transposed accumulators.
bool canBeColumnMajor(const Intrinsic &instruction);

/// A good schedule for the target and the problem's size.
Schedule chooseSchedule(const Plan &plan, const Target &target);
/// The same, but never a matmul's.
Schedule choosePlainSchedule(const Plan &plan, const Target &target);
/// One point for each thread, with neighbours along the last of `order`.
Schedule chooseThreadSchedule(const Nest &nest, llvm::ArrayRef<int> order, const Target &target);
/// The parallel loops in the order of the root's output, without those of extent 1.
Loops outputLoops(const Plan &plan);

/// The schedules of a matmul that are worth timing, the most promising first.
std::vector<Schedule> matmulSchedules(const Plan &plan, const Target &target);
/// The same for a reduction on tiles. Empty for any other op.
std::vector<Schedule> reductionSchedules(const Plan &plan, const Target &target);

} // namespace heddle::tensors
