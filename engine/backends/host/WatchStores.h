// Under --sanitize, host code tells the device when it stores kUnwrittenWord as data.
#pragma once

#include "llvm/IR/Module.h"

namespace heddle {

/// On a program, asks for that.
constexpr llvm::StringLiteral kWatchedStoresAttr = "heddle.watched_stores";

/// `void (const void *to, size_t bytes, const void *from)`, called after the store. `from` is where
/// the value was loaded, or null.
constexpr llvm::StringLiteral kStoredSymbol = "heddle.stored";

void watchStores(llvm::Module &module);

} // namespace heddle
