#include "devices/Device.h"

#include "devices/Driver.h"
#include "devices/cpu/CpuDevice.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "strings/Text.h"

namespace heddle {
namespace {

std::map<std::string, Driver> &drivers() {
  static std::map<std::string, Driver> all;
  return all;
}

/// A driver that is not installed has no devices.
std::vector<DeviceListing> devicesOf(const Driver &driver) {
  std::vector<DeviceListing> devices;
  ignoringErrors([&] { devices = driver.list(); });
  return devices;
}

std::unique_ptr<Device> openCpu(DeviceOptions options) {
  if (!options.target)
    options.target = &findTarget("sm_90a");
  return openCpuDevice(options);
}

/// A card is passed over if it cannot run the target's code, or cannot observe it as asked.
std::unique_ptr<Device> openAutomatic(const DeviceOptions &options) {
  std::unique_ptr<Device> device;
  for (const auto &entry : drivers())
    if (entry.second.isAutomatic && !device && !options.sanitize && !options.profile)
      for (const DeviceListing &card : devicesOf(entry.second))
        if (!device)
          ignoringErrors([&] { device = openDevice(card.name, options); });
  return device ? std::move(device) : openCpu(options);
}

} // namespace

DriverRegistration::DriverRegistration(Driver driver) { drivers().emplace(driver.name, driver); }

std::unique_ptr<KernelModule> Device::loadBinary(mlir::gpu::BinaryOp binary) {
  throw Error(Code::Unsupported,
              "device " + name() + " cannot run a gpu.binary; it needs the gpu.module itself",
              sourceRange(binary.getLoc()));
}

std::unique_ptr<Device> openDevice(std::string_view name, const DeviceOptions &options) {
  if (name == "auto" || name.empty())
    return openAutomatic(options);
  if (name == "cpu")
    return openCpu(options);
  auto [kind, number] = llvm::StringRef(name).split(':');
  auto driver = drivers().find(kind.str());
  uint16_t index = 0;
  if (driver == drivers().end() || (kind.size() < name.size() && number.getAsInteger(10, index)))
    throw Error(Code::UnknownName,
                concat("there is no device '", name,
                       "'; the devices are auto, cpu, cuda[:N], hip[:N] and vulkan[:N]"));
  if (options.sanitize || options.profile)
    throw Error(Code::Unsupported, concat(options.sanitize ? "--sanitize" : "--profile",
                                          " needs --device cpu, not ", name));
  return driver->second.open(index, options);
}

std::vector<DeviceListing> listDevices() {
  std::vector<DeviceListing> all = {{"cpu", "This machine's cores, playing any target", "sm_90a"}};
  for (const auto &entry : drivers())
    llvm::append_range(all, devicesOf(entry.second));
  return all;
}

} // namespace heddle
