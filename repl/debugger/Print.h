// What the debugger says, as text.
#pragma once

#include "support/Library.h"

namespace repl {

/// Why and where, with the line.
std::string formatStop(const Json &stop);
/// The calls, then where each warp of the block is.
std::string formatWhere(const Json &stop);
std::string formatVariables(const Json &stop);
std::string formatOrigin(const Json &links);

std::vector<Diagnostic> findingsOf(const Json &stop);

} // namespace repl
