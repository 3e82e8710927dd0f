// The CPU, playing a GPU lane for lane.
#pragma once

#include "devices/Device.h"

namespace heddle {

/// Work on it is done by the time that a call returns, so its streams order nothing.
std::unique_ptr<Device> openCpuDevice(const DeviceOptions &options);

} // namespace heddle
