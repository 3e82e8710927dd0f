// The gpu ops that upstream lowers to ROCDL only with ROCm's device libraries, or not at all.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

struct Target;

/// Rewrites block and grid sizes, shuffles, ballots and barriers.
void lowerGpuOpsToRocdl(mlir::gpu::GPUModuleOp kernels, const Target &target);

} // namespace heddle
