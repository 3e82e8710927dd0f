// The NVIDIA back end: thread-level kernels to PTX, with no part of the CUDA toolkit.
#pragma once

#include "backends/llvm/GpuCode.h"

namespace heddle {

struct Target;

/// Leaves `kernels` as it is. Throws Error.
GpuCode compileForNvidia(mlir::gpu::GPUModuleOp kernels, const Target &target,
                         bool keepLines = false);

/// The code's assembly, without the instructions that ptxas gets wrong.
std::string ptxOf(GpuCode &code);

/// Stamped with the oldest version of PTX that has all its instructions.
std::string withOldestVersion(std::string ptx);

/// Runs the toolkit's ptxas, and throws if that is not installed.
std::string assembleCubin(const std::string &ptx, llvm::StringRef chip);

} // namespace heddle
