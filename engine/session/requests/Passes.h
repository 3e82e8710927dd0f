// What passes there are.
#pragma once

#include <string>
#include <vector>

namespace heddle {

/// Of passes and of named pipelines.
std::vector<std::string> passNames();

} // namespace heddle
