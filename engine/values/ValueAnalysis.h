// The one analysis of a kernel's values: their Facts, and which threads get to each op.
//
// Whatever is computed from thread ids and constants is evaluated for every thread of a block. So
// in this kernel `%tid / 32 == 1` is known to pick one whole warp, and `%tid < 40` to cut one:
//
//     scf.if %is_second_warp {      reached by threads 32 to 63, a warp at a time
//       scf.if %is_below_40 {       reached by threads 32 to 39, one by one
//
// It is a sparse dataflow analysis on demand: a question visits only the values that its answer
// depends on, since the editor asks a few of a large kernel at each keystroke. A value that a loop
// carries starts from its initial value's facts, and loses some until nothing changes.
//
// Values are remembered by address, so a pass that has erased ops needs a new analysis.
#pragma once

#include "hardware/Target.h"
#include "values/Facts.h"
#include "values/KnownLaunch.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"

#include <deque>
#include <unordered_map>

namespace heddle {

/// A static check needs proof of a fault, and a moment that really happens gives one.
enum class Moment : uint8_t {
  /// The first block, in the first iteration of each loop.
  First,
  /// The last block, in the last iteration.
  Last,
  /// Only what holds in every block and iteration.
  Any,
};

/// Which threads get to a block of ops.
struct Reach {
  /// The others certainly do not.
  llvm::BitVector threads;
  /// All of those do.
  bool isCertain = true;
  /// Either all of those do, or none.
  bool isTogether = true;
  /// The widest team whose threads all get there, and as often, if any of them does.
  tile::Scope convergence = tile::Scope::Cta;
  /// The outermost branch or loop that parts the threads, and one that may.
  mlir::Operation *partedBy = nullptr, *mayBePartedBy = nullptr;
};

/// Both ends are included.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

class ValueAnalysis {
public:
  /// Covers the block's first `most` threads. Where its size is not known, that is one thread with
  /// an unknown id.
  ValueAnalysis(const KnownLaunch &launch, const Target &target, Moment moment = Moment::Any,
                int64_t most = INT64_MAX);
  virtual ~ValueAnalysis() = default;

  const Facts &of(mlir::Value value);
  Range rangeOf(mlir::Value integer);
  /// The largest power of two, up to 1024, that is sure to divide it.
  int64_t multipleOf(mlir::Value integer);
  Samples extentOf(mlir::Value shaped, int64_t dimension);
  Reach reach(mlir::Block *place);

  /// How many threads make one team. The block's are those that are covered.
  int64_t teamSize(tile::Scope scope) const;
  /// The widest scope at which these threads are whole teams.
  tile::Scope grain(const llvm::BitVector &threads) const;
  Samples threadId(int axis) const;
  Samples blockId(int axis) const;

  const KnownLaunch launch;

protected:
  /// From the facts of other values. Nothing if it has to wait for some of those.
  virtual std::optional<Facts> infer(mlir::Value value);

private:
  struct Node {
    std::optional<Facts> facts;
    /// Those to infer again when the facts change.
    llvm::SmallSetVector<mlir::Value, 2> readers;
    bool isQueued = false;
    int changes = 0;
  };

  void solve(mlir::Value root);
  void enqueue(mlir::Value value);
  /// Whether these have facts yet. The value in hand is inferred again whenever they get new ones.
  bool await(mlir::ValueRange values);
  void settle(mlir::Value value, Facts &facts) const;
  tile::Scope agreementOf(const Samples &known) const;
  tile::Scope agreementOf(mlir::ValueRange values);

  std::optional<Facts> inferResult(mlir::OpResult result);
  std::optional<Facts> inferParameter(mlir::BlockArgument argument);
  std::optional<Facts> inferCounter(mlir::Operation *loop);
  std::optional<Facts> inferMerge(mlir::ValueRange sources, mlir::ValueRange controls);
  std::optional<Samples> hardwareId(mlir::Operation *op) const;
  /// The first value, the end and the step.
  std::array<Facts, 3> boundsOf(mlir::Operation *loop);
  Facts tripCount(mlir::Operation *loop);
  mlir::OpFoldResult findExtent(mlir::Value shaped, int64_t dimension) const;
  mlir::Value passedFor(mlir::Value value) const;
  bool isOutside(mlir::Value value) const;
  void narrow(Reach &reach, const Facts &condition, bool wanted, mlir::Operation *by) const;

  int64_t lanes;
  Moment moment;
  bool knowsThreads;
  int64_t threadCount;
  /// Not a DenseMap, since `of` hands out references.
  std::unordered_map<void *, Node> nodes;
  std::deque<mlir::Value> queue;
  mlir::Value inHand;
};

/// The widest team that is sure to reach an op of a gpu.module together, from whichever caller.
tile::Scope convergenceAt(mlir::Operation *op, const Target &target);

} // namespace heddle
