// What `--emit` and `:emit` take.
#pragma once

#include "support/Library.h"

namespace repl {

/// With `separator` between them.
std::string formatNames(std::string_view separator);

/// Throws a UsageError that starts with `asker` if there is no such format.
heddle_emit_kind kindOfFormat(const std::string &name, std::string_view asker);

} // namespace repl
