// The devices that this worker has opened.
#pragma once

#include "devices/Device.h"

namespace heddle {

/// Opened on first use, and kept until the worker ends.
Device &sharedDevice(const std::string &name, const DeviceOptions &options);

/// The one that is named, or else the session's, for the session's target.
Device &selectedDevice(const std::string &name = "");

} // namespace heddle
