// Which threads of a block reach a place in a kernel, and whether they get there together.
//
// Whatever is computed from thread ids and constants alone is simply evaluated for every thread,
// so `tid / 32 == 1` is known to pick one whole warp and `tid < 40` to cut through one. Other
// values are only graded, by the widest team on which they must agree.
#pragma once

#include "dialects/tile/Tile.h"
#include "hardware/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/BitVector.h"

namespace heddle::tile {

/// The ids `offset`, `offset + stride`, ... on one hardware axis: "lane", "warp" or "warpgroup".
struct AxisRange {
  const char *axis;
  int64_t extent = 1;
  int64_t offset = 0;
  int64_t stride = 1;
};

/// Both are empty where the threads that take part are unknown, or form no such box.
struct TeamViews {
  /// Who is in a team.
  std::vector<AxisRange> intra;
  /// Which teams run.
  std::vector<AxisRange> inter;
};

class ThreadAnalysis {
public:
  /// The kernel must know its block size.
  ThreadAnalysis(mlir::gpu::GPUFuncOp kernel, const Target &target);

  const Extent3 &blockSize() const { return block; }
  /// How many threads make one team.
  int64_t teamSize(Scope scope) const;

  /// The widest team whose threads are all sure to reach `place` together.
  Scope convergence(mlir::Block *place) const;
  /// The threads that can reach `place`. It is exact unless a condition is known only at run time.
  llvm::BitVector reaching(mlir::Block *place) const;
  /// The widest scope at which `threads` is made of whole teams.
  Scope grain(const llvm::BitVector &threads) const;
  TeamViews views(mlir::Block *place, Scope scope) const;

private:
  using Table = std::vector<int64_t>;

  std::optional<Table> evaluate(mlir::Operation *op) const;
  Scope agreement(mlir::Value value) const;
  Scope agreement(mlir::ValueRange values) const;
  Scope agreementOfTable(const Table &table) const;
  /// How far the threads agree on whether, and how often, to enter the regions of `op`.
  Scope agreementOnEntry(mlir::Operation *op) const;
  bool grade(mlir::Operation *op);

  Extent3 block;
  int64_t threads;
  int64_t lanes;
  llvm::DenseMap<mlir::Value, Table> tables;
  /// Values that are missing are the same for the whole block.
  llvm::DenseMap<mlir::Value, Scope> grades;
};

} // namespace heddle::tile
