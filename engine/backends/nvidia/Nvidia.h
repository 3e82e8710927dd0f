// The NVIDIA back end: thread-level kernels to PTX, with no part of the CUDA toolkit.
#pragma once

#include "backends/llvm/GpuCode.h"

namespace heddle {

struct Target;

/// Leaves `kernels` as it is. Throws Error.
GpuCode compileForNvidia(mlir::gpu::GPUModuleOp kernels, const Target &target,
                         bool keepLines = false);

/// Replaces the instructions that ptxas gets wrong.
std::string avoidPtxasFaults(llvm::StringRef ptx);
/// The code's assembly, after that.
std::string ptxOf(GpuCode &code);

/// Runs the toolkit's ptxas, and throws if that is not installed.
std::string assembleCubin(const std::string &ptx, llvm::StringRef chip);

} // namespace heddle
