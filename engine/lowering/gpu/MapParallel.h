// Mapped scf.parallel loops that upstream's conversion gets wrong.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

/// Turns each nest that reduces, or that goes on after an inner loop, into a gpu.launch. Needs the
/// arith, gpu and memref dialects loaded.
mlir::LogicalResult mapParallelReductions(mlir::Operation *scope);

} // namespace heddle
