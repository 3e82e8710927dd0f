// From IREE's ops to upstream's: the pass lower-iree-ops. It leaves attention ops, and all configs.
//
// A dumped dispatch becomes a function of the module, which takes a memref for each binding and
// then an i32 for each constant. A binding has the shape that the dispatch gives it; where it is
// used in several shapes, or from an offset, it is a memref<?xi8>.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle::iree {

/// Whether the op is an inner_tiled that the pass leaves for tensor-make-kernels.
bool isDataTiledMatmul(mlir::Operation *op);

} // namespace heddle::iree
