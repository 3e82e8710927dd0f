// What a compiler crash leaves behind.
#pragma once

#include "support/Library.h"

#include <functional>

namespace repl {

/// If the failure is a crash that has no reproducer yet, writes one under the cache folder and adds
/// a note that `command FILE flags` repeats it.
void leaveReproducer(Failure &failure, std::string_view extension,
                     const std::function<std::string()> &contents, std::string_view command,
                     std::string_view flags = "");

} // namespace repl
