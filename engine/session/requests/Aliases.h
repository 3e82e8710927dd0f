// The `!type = ...` and `#attribute = ...` definitions of earlier texts, for use in later ones.
// They travel as an object that maps each name, with its sigil, to its definition.
#pragma once

#include "session/worker/Protocol.h"

namespace heddle {

/// Those that a text defines.
Json aliasesIn(std::string_view text);

/// The known definitions that `text` uses but does not have, each after those that it uses itself.
std::string aliasesNeededBy(std::string_view text, const Json &known);

} // namespace heddle
