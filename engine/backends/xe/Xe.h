// The Intel back end: thread-level kernels, through XeVM and LLVM, to OpenCL's kind of SPIR-V.
#pragma once

#include "backends/llvm/GpuCode.h"

namespace heddle {

struct Target;

/// Converts thread-level kernels to the LLVM dialect, in place. Throws Error.
void convertToXevm(mlir::gpu::GPUModuleOp kernels, const Target &target, bool takesBarePointers);
GpuCode translateForXe(mlir::gpu::GPUModuleOp converted);

/// Both steps. Leaves `kernels` as it is. The code's object is the SPIR-V module. Throws Error.
GpuCode compileForXe(mlir::gpu::GPUModuleOp kernels, const Target &target);

} // namespace heddle
