// The `expected-error {{text}}` comments of MLIR's tests, and their kin.
#pragma once

#include "source/text/Lines.h"

namespace heddle {

/// Removes the diagnostics that a comment expects, and warns of comments that nothing satisfies.
void applyExpectations(std::string_view text, const Lines &lines, const std::string &file,
                       Diagnostics &diagnostics);

} // namespace heddle
