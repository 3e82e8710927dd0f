// The functions that were last compiled.
#pragma once

#include "session/worker/Compile.h"

namespace heddle {

std::shared_ptr<Compiled> compiledFor(const request::FunctionId &function);

} // namespace heddle
