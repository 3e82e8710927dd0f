// Where a name is defined and used.
#pragma once

#include "analysis/Document.h"

namespace heddle {

/// In the order of the text.
Items references(Document &document, Position position);

/// The references, each labelled with its new text. Throws if the name is invalid or taken.
Items rename(Document &document, Position position, std::string_view name);

} // namespace heddle
