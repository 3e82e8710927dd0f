// From IREE's ops to upstream's.
#pragma once

#include "mlir/Pass/Pass.h"

namespace heddle {
struct Target;
}

namespace heddle::iree {

/// lower-iree-ops{target=...}, on a builtin.module. It leaves the attention ops, and all configs.
///
/// A dumped dispatch becomes a function of that module, which takes a memref for each binding and
/// then an i32 for each constant. A binding has the shape that the dispatch gives it; where it is
/// used in several shapes, or from an offset, it is a memref<?xi8>.
std::unique_ptr<mlir::Pass> createLowerIreeOpsPass(const Target &target);

/// Whether the op is an inner_tiled that the pass leaves for tensor-make-kernels.
bool isDataTiledProduct(mlir::Operation *op);

} // namespace heddle::iree
