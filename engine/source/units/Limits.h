// Keeps from MLIR what would overflow its stack or take it for ever.
#pragma once

#include "source/units/Unit.h"

namespace heddle {

/// An [input-limit] error, if the unit must not be parsed. Measures an alias on the way, so the
/// aliases that it uses have to come first.
std::optional<Diagnostic> exceededLimit(Unit &unit);

} // namespace heddle
