// A named !llvm.struct keeps its first body for as long as its context lives, and one context reads
// many texts.
//
// Can go when MLIR lets a parser give such names a scope of their own.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <atomic>

namespace heddle {

/// Whether the error is about a second body, although `text` gives each name only one.
bool blamesAnotherTextsStruct(llvm::StringRef message, llvm::StringRef text);

/// Whether a context that has read this text is unfit for others.
inline bool namesStructs(llvm::StringRef text) { return text.contains("struct<\""); }
/// Set by whoever parses such a text, and cleared by whoever then replaces the context.
inline std::atomic<bool> hasParsedNamedStructs = false;

} // namespace heddle
