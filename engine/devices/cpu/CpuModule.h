// The kernels of one gpu.module on the CPU device. Each is compiled when it is first launched.
#pragma once

#include "devices/Device.h"
#include "devices/cpu/runtime/Allocations.h"
#include "devices/cpu/sanitizer/WriteHistory.h"

namespace heddle::cpu {

/// What the device shares with its kernels.
struct DeviceState {
  const Target &target;
  bool sanitize;
  bool profile;
  Allocations allocations{sanitize};
  Diagnostics findings;
  WriteHistory writes;
  std::vector<KernelProfile> profiles;
};

std::unique_ptr<KernelModule> loadModule(mlir::gpu::GPUModuleOp kernels, DeviceState &device);

} // namespace heddle::cpu
