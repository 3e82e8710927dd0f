// The gpu ops that upstream lowers to NVVM wrongly or not at all.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

/// Rewrites shuffles, ballots, and named and scoped barriers. Throws Error.
void lowerSubgroupOpsToNvvm(mlir::gpu::GPUModuleOp kernels);

} // namespace heddle
