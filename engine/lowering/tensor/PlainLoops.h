// Ops that do not become kernels run as loops, and have to round as the kernels do.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle::tensors {

/// Writes the loops of the linalg ops on memrefs that widenAccumulations changes. Upstream's would
/// store, and so round, each partial sum.
void lowerWideAccumulations(mlir::Operation *module);

} // namespace heddle::tensors
