// The `!type = ...` and `#attribute = ...` definitions of earlier texts, for use in later ones.
#pragma once

#include "session/protocol/ModuleRequests.h"

namespace heddle {

/// Those that a text defines.
Definitions aliasesIn(std::string_view text);

/// The known definitions that `text` uses but does not have, each after those that it uses itself.
std::string aliasesNeededBy(std::string_view text, const request::Aliases &known);

} // namespace heddle
