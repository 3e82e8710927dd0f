// What a function returned, on its way from an Executable to the caller.
#pragma once

#include "devices/Executable.h"
#include "session/Function.h"

namespace heddle {

Json encodeResult(const Argument &result);
/// A buffer becomes a new array of the session.
CallResult decodeResult(Session &session, const Json &result);

} // namespace heddle
