// Short labels to be shown inside the text: the layouts of values, and the sizes of buffers.
#pragma once

#include "analysis/Document.h"

namespace heddle {

Items inlayHints(Document &document, int firstLine, int lastLine);

} // namespace heddle
