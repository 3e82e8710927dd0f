// The steps of gpu-expand-ops. Each rewrites one gpu.module, and reports its own errors.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

struct Target;

/// Refuses another vendor's ops, and those of features that the target lacks.
mlir::LogicalResult checkTargetOps(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// Reductions, broadcast, rotate, wide shuffles and warp_execute_on_lane_0.
mlir::LogicalResult expandCollectives(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// The subgroup_mma ops. A !gpu.mma_matrix becomes a vector in each lane.
mlir::LogicalResult expandMatrixFragments(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// Makes workgroup allocations static, or dynamic where the target limits the static ones.
mlir::LogicalResult placeSharedMemory(mlir::gpu::GPUModuleOp kernels, const Target &target);

} // namespace heddle
