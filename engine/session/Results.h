// What a function takes and what it returned, on their way from an Executable to the caller.
#pragma once

#include "devices/Executable.h"
#include "session/Function.h"

namespace heddle {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, typeText, elementType, isBuffer, isTensor, isStrided,
                                   strides, mayBeWritten)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variable, name, bytes, mayBeWritten, holdsPointers)

Json encodeResult(const Argument &result);
/// A buffer becomes a new array of the session.
CallResult decodeResult(Session &session, const Json &result);

} // namespace heddle
