#pragma once

#include "llvm/ADT/StringRef.h"

namespace heddle::tile {

/// On a kernel: it will run under the sanitizer, which is to hear of offsets that overflow.
constexpr llvm::StringLiteral kSanitizedAttr = "heddle.sanitized";

} // namespace heddle::tile
