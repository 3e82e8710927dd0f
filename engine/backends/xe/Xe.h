// The Intel back end: thread-level kernels, through XeVM and LLVM, to OpenCL's kind of SPIR-V.
#pragma once

#include "backends/llvm/GpuCode.h"

namespace heddle {

struct Target;

/// Leaves `kernels` as it is. The code's object is the SPIR-V module. Throws Error.
GpuCode compileForXe(mlir::gpu::GPUModuleOp kernels, const Target &target);

} // namespace heddle
