// Layouts as JSON, for programs to read.
#pragma once

#include "layout/picture/Picture.h"

#include <nlohmann/json_fwd.hpp>

namespace heddle {

/// For a fragment, [thread][register] is an element's coordinates.
nlohmann::json lanesToJson(const Layout &layout);

/// "holds" for a thread that the options pick, and "owners" or "offset" for an element.
nlohmann::json selectionToJson(const Layout &layout, const PictureOptions &options);

/// The text, the shape, the selection, and "lanes" or the row-major "offsets".
nlohmann::json layoutToJson(const Layout &layout, const PictureOptions &options);

} // namespace heddle
