// The CPU, playing a GPU lane for lane.
#pragma once

#include "devices/Device.h"

namespace heddle {

std::unique_ptr<Device> openCpuDevice(const DeviceOptions &options);

} // namespace heddle
