// What `--emit` and `:emit` take.
#pragma once

#include "support/Library.h"

namespace repl {

/// With `separator` between them, but `last` before the last.
std::string formatNames(std::string_view separator, std::string_view last);

/// Throws a UsageError that starts with `asker` if there is no such format.
heddle_emit_kind kindOfFormat(const std::string &name, std::string_view asker);

} // namespace repl
