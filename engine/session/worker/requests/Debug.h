#pragma once

#include "session/protocol/CallRequests.h"
#include "session/worker/Compile.h"

namespace heddle {

/// Returns the number by which later requests name it.
uint64_t startDebugger(const request::Call &call, std::shared_ptr<Compiled> compiled);

} // namespace heddle
