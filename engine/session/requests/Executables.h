// In a worker: the functions that were last compiled.
#pragma once

#include "devices/Executable.h"
#include "session/worker/Protocol.h"

namespace heddle {

struct Compiled {
  Device &device;
  Executable &executable;
  /// Keeps the executable for longer.
  std::shared_ptr<void> owner;
};

/// For a request from Function. It lasts until the next such request.
Compiled compiledFor(const Json &request);

} // namespace heddle
