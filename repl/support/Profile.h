// A profile, printed beside the source lines that it counts.
#pragma once

#include "support/Library.h"

namespace repl {

/// From what heddle_results_profile gives.
std::string formatProfile(const Json &kernels);

} // namespace repl
