// Tiles are spread over a team of constant size. A kernel that names none takes it from its launch.
#pragma once

#include "hardware/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::tile {

/// Whether the kernel cannot be compiled before its block size or cluster size is known.
bool needsLaunchSizes(mlir::gpu::GPUFuncOp kernel);

/// Sets those of the two that it needs.
void giveLaunchSizes(mlir::gpu::GPUFuncOp kernel, const Extent3 &block, const Extent3 &cluster);

/// Gives such a kernel a copy for each further size that it is launched with.
void copyForLaunchSizes(mlir::gpu::GPUFuncOp kernel);

} // namespace heddle::tile
