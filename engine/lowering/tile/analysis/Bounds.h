// What can be proved about the indices in a kernel: enough to drop masks and widen vectors.
#pragma once

#include "mlir/Analysis/DataFlowFramework.h"

namespace heddle::tile {

/// Both ends are included.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

class BoundsAnalysis {
public:
  explicit BoundsAnalysis(mlir::Operation *kernel);

  /// Only for values that were there when the analysis ran.
  Range rangeOf(mlir::Value index) const;
  /// The largest power of two, up to 1024, that is sure to divide the index.
  static int64_t multipleOf(mlir::Value index);

private:
  mlir::DataFlowSolver solver;
};

} // namespace heddle::tile
