// Rules for memory ops that MLIR 22's verifier leaves out, though its lowerings rely on them. They
// are not part of reading a file, so that `heddle opt` takes whatever mlir-opt does.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

/// Emits an error if the op has a wrong number of indices, or an impossible alignment.
mlir::LogicalResult checkAccess(mlir::Operation *op);

} // namespace heddle
