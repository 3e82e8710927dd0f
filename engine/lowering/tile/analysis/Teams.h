// Which teams of a tile kernel run at a place in it.
#pragma once

#include "values/ValueAnalysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::tile {

/// Of the threads that make the block's team, which leaves out the producers of a specialised
/// kernel. The kernel must know its block size.
ValueAnalysis analyzeTeams(mlir::gpu::GPUFuncOp kernel, const Target &target);

/// The widest team whose threads are all at `place` together.
Scope convergence(ValueAnalysis &values, mlir::Block *place);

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

TeamViews viewTeams(ValueAnalysis &values, mlir::Block *place, Scope scope);

} // namespace heddle::tile
