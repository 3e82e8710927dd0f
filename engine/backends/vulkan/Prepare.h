// The rewrites that come before the Scalarizer. They throw Error.
#pragma once

#include "backends/vulkan/Vulkan.h"

namespace heddle {

/// Leaves structured control flow, no masked accesses, no arithmetic on bf16, and only the math
/// ops that GLSL has.
void prepareArithmetic(mlir::gpu::GPUModuleOp kernels);

/// Rewrites lane_id and shuffles, and when emulating also ballots and subgroup barriers.
void prepareSubgroupOps(mlir::gpu::GPUModuleOp kernels, const Target &target, bool emulate);

} // namespace heddle
