#include "session/worker/Devices.h"

#include "hardware/Target.h"
#include "session/protocol/CallRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "strings/Text.h"

namespace heddle {
namespace {

const Handler open([](request::OpenDevice) {
  return DeviceListing{selectedDevice().name(), "", selectedDevice().target().name};
});

const Handler list([](request::ListDevices) {
  Activity activity("a device's driver", {}, Code::Device);
  return listDevices();
});

} // namespace

Device &sharedDevice(const std::string &name, const DeviceOptions &options) {
  // Never destroyed: a worker ends by _exit, or by a crash that must not run driver code.
  static auto &devices = *new std::map<std::string, std::unique_ptr<Device>>;
  std::unique_ptr<Device> &device =
      devices[concat(name, " ", options.target ? options.target->name : "", options.sanitize,
                     options.profile, options.debug)];
  if (!device) {
    Activity activity("the driver of device " + name, {}, Code::Device);
    device = openDevice(name, options);
  }
  return *device;
}

Device &selectedDevice(const std::string &name) {
  const std::string &target = settings().target;
  return sharedDevice(name.empty() ? settings().device : name,
                      {target.empty() ? nullptr : &findTarget(target)});
}

} // namespace heddle
