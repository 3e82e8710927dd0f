// A document as a whole: its symbols, what can be folded, and the kind of each word.
#pragma once

#include "analysis/Document.h"

namespace heddle {

Items documentSymbols(Document &document);
Items folds(Document &document);
Items classifyTokens(Document &document, int firstLine, int lastLine);

/// Whether the word is one of MLIR's builtin types, such as `memref` or `f32`.
bool isBuiltinType(std::string_view word);

} // namespace heddle
