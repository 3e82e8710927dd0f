// The steps of gpu-expand-ops. Each rewrites one gpu.module, and reports its own errors.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

struct Target;

/// Constant memory becomes global memory, which kernels are checked not to write. Host code has
/// the types too, so this takes the whole program.
mlir::LogicalResult removeConstantSpace(mlir::Operation *program);

/// All the steps below, in order.
mlir::LogicalResult expandGpuOps(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// Refuses another vendor's ops, and those of features that the target lacks.
mlir::LogicalResult checkTargetOps(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// Reductions, broadcast, rotate, wide shuffles and warp_execute_on_lane_0.
mlir::LogicalResult expandCollectives(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// The subgroup_mma ops of the functions that suit NVIDIA's wmma.
mlir::LogicalResult expandMatricesToWmma(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// All other subgroup_mma ops. A !gpu.mma_matrix becomes a vector in each lane.
mlir::LogicalResult expandMatrixFragments(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// The ids that follow from others, and the types of printf's arguments.
mlir::LogicalResult expandIdsAndPrints(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// Turns each allocation of workgroup memory into a global.
mlir::LogicalResult makeSharedBuffersStatic(mlir::gpu::GPUModuleOp kernels, const Target &target);

/// Moves static workgroup buffers into dynamic memory, where the target limits them.
mlir::LogicalResult placeSharedMemory(mlir::gpu::GPUModuleOp kernels, const Target &target);

} // namespace heddle
