// The kernels of one gpu.module on the CPU device. Each is compiled when it is first launched.
#pragma once

#include "devices/cpu/Launcher.h"

namespace heddle::cpu {

std::unique_ptr<KernelModule> loadModule(mlir::gpu::GPUModuleOp kernels, Launcher &launcher);

} // namespace heddle::cpu
