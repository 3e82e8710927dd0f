#include "session/requests/Devices.h"

#include "hardware/Target.h"
#include "session/requests/Residents.h"
#include "session/worker/Handler.h"
#include "strings/Text.h"

namespace heddle {
namespace {

const RequestHandler device("device", [](const Json &request) -> Json {
  Resident::release(request);
  Device &device = selectedDevice(request);
  return {{"name", device.name()}, {"target", device.target().name}};
});

const RequestHandler allDevices("devices", [](const Json &request) {
  Resident::release(request);
  Activity activity("a device's driver", {}, Code::Device);
  Json all = Json::array();
  for (const DeviceListing &device : listDevices())
    all.push_back(
        {{"name", device.name}, {"description", device.description}, {"target", device.target}});
  return all;
});

} // namespace

Device &sharedDevice(const std::string &name, const DeviceOptions &options) {
  // Never destroyed: a worker ends by _exit, or by a crash that must not run driver code.
  static auto &devices = *new std::map<std::string, std::unique_ptr<Device>>;
  std::unique_ptr<Device> &device = devices[concat(
      name, " ", options.target ? options.target->name : "", options.sanitize, options.profile)];
  if (!device) {
    Activity activity("the driver of device " + name, {}, Code::Device);
    device = openDevice(name, options);
  }
  return *device;
}

Device &selectedDevice(const Json &request) {
  std::string target = request.at("target");
  return sharedDevice(request.at("device"), {target.empty() ? nullptr : &findTarget(target)});
}

} // namespace heddle
