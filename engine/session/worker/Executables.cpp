#include "session/worker/Executables.h"

#include "session/worker/Handler.h"

#include <list>

namespace heddle {

std::shared_ptr<Compiled> compiledFor(const request::FunctionId &function) {
  constexpr size_t kKept = 16;
  struct Entry {
    /// The device is as it was named, such as "auto".
    std::string key, device;
    std::shared_ptr<Compiled> compiled;
  };
  // The most recently used first. Never destroyed, like their devices.
  static auto &entries = *new std::list<Entry>;

  const auto &[program, name, sanitize, profile, debug, teams, ownDevice] = function;
  std::string key = wire::encode(program, name, sanitize, profile, debug, teams, settings().target,
                                 settings().variants);
  const std::string &device = ownDevice.empty() ? settings().device : ownDevice;
  auto found = llvm::find_if(entries, [&](const Entry &entry) {
    return entry.key == key && (device == entry.device || device == entry.compiled->device.name());
  });
  if (found != entries.end())
    entries.splice(entries.begin(), entries, found);
  else
    entries.push_front({key, device, std::make_shared<Compiled>(compileFunction(function))});
  if (entries.size() > kKept)
    entries.pop_back();
  return entries.front().compiled;
}

} // namespace heddle
