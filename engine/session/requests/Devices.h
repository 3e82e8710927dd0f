// In a worker: the devices that it has opened.
#pragma once

#include "devices/Device.h"
#include "session/worker/Protocol.h"

namespace heddle {

/// Opened on first use, and kept until the worker ends.
Device &sharedDevice(const std::string &name, const DeviceOptions &options);

/// The request's "device", for its "target".
Device &selectedDevice(const Json &request);

} // namespace heddle
