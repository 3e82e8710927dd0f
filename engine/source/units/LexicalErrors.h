// The errors that MLIR's parser never sees, because a Draft mends them.
#pragma once

#include "source/units/Unit.h"

namespace heddle {

/// Adds those of unclosed and stray braces, and of non-breaking spaces, each with its fix.
void reportLexicalErrors(Unit &unit);

} // namespace heddle
