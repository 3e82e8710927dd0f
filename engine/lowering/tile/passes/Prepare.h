// The work of tile-prepare, for callers that have no pass manager or no known target.
#pragma once

#include "lowering/tile/Report.h"

namespace heddle::tile {

/// The kernels must be outlined. The ops that external variants replace are added to `replaced`.
mlir::LogicalResult prepareTiles(mlir::ModuleOp program, const Target &target,
                                 std::vector<OpReport> *replaced = nullptr);

} // namespace heddle::tile
