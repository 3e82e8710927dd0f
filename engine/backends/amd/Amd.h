// The AMD back end: thread-level kernels to ISA and HSACO, with no part of ROCm.
#pragma once

#include "backends/Messages.h"
#include "backends/llvm/GpuCode.h"

namespace heddle {

struct Target;

struct AmdCode {
  GpuCode code;
  Messages messages;
};

/// Leaves `kernels` as it is. Throws Error.
AmdCode compileForAmd(mlir::gpu::GPUModuleOp kernels, const Target &target, bool keepLines = false);

/// Links the code's object into what HIP loads.
std::string linkHsaco(const std::string &object);

} // namespace heddle
