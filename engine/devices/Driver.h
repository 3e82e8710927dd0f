// A kind of GPU device. Each driver's file defines one of these at namespace scope.
#pragma once

#include "devices/Device.h"

namespace heddle {

struct Driver {
  /// As --device spells it, such as "cuda".
  const char *name;
  /// Whether `--device auto` may choose it.
  bool isAutomatic;
  /// Both throw if the driver's library is missing.
  std::vector<DeviceListing> (*list)();
  std::unique_ptr<Device> (*open)(int index, const DeviceOptions &options);
};

struct DriverRegistration {
  explicit DriverRegistration(Driver driver);
};

} // namespace heddle
