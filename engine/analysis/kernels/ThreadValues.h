// Works out a kernel's index arithmetic for every thread of one block, without touching memory.
//
// The checks need proof, and a moment that really happens is one: the first block in the first
// iteration of each loop, or the last block in the last. What goes wrong then does go wrong.
#pragma once

#include "analysis/kernels/Launches.h"
#include "analysis/kernels/Samples.h"

#include "llvm/ADT/BitVector.h"

namespace heddle {

enum class Moment : uint8_t {
  First,
  Last,
  /// Only what holds in every block and iteration.
  Any,
};

/// Which threads get to an op.
struct Reach {
  /// The others certainly do not.
  llvm::BitVector threads;
  /// All of those do.
  bool isCertain = true;
  /// Either all of those do, or none.
  bool isTogether = true;
  /// The outermost branch or loop that parts the threads, and one that may.
  mlir::Operation *partedBy = nullptr, *mayBePartedBy = nullptr;
};

/// The memref or tensor of a plain load or store, and its indices.
struct IndexedAccess {
  mlir::Value source;
  llvm::SmallVector<mlir::Value> operands;
  /// For the affine ops, which gives the indices from the operands. Otherwise null.
  mlir::AffineMap map;
  /// What one thread moves: an element or a vector.
  mlir::Type moved;
};

std::optional<IndexedAccess> indexedAccessOf(mlir::Operation *op);

class ThreadValues {
public:
  /// The launch's kernel may also be a plain function, with no sizes. Covers the first `most`
  /// threads; where the block is not known, just one whose id is unknown.
  ThreadValues(const KnownLaunch &launch, const Target &target, Moment moment, int64_t most = 1024);

  int64_t count() const { return threadCount; }
  Samples of(mlir::Value value);
  std::vector<Samples> indicesOf(const IndexedAccess &access);
  Samples extentOf(mlir::Value shaped, int64_t dimension);
  Reach reach(mlir::Operation *op);

  /// Such as "thread 36 of block (1, 0, 0)".
  std::string describeThread(int64_t thread) const;

private:
  Samples evaluate(mlir::Value value);
  Samples evaluateArgument(mlir::BlockArgument argument);
  Samples evaluateOp(mlir::Operation *op);
  Samples threadId(int axis) const;
  Samples linearId() const;
  Samples blockId(int axis) const;
  Samples tripCount(mlir::Operation *loop);
  std::array<Samples, 3> boundsOf(mlir::Operation *loop);
  mlir::Value passedFor(mlir::Value value) const;
  bool isOutside(mlir::Value value) const;

  KnownLaunch launch;
  const Target &target;
  Moment moment;
  bool knowsThreads;
  int64_t threadCount;
  int depth = 0;
  llvm::DenseMap<mlir::Value, Samples> known;
};

} // namespace heddle
