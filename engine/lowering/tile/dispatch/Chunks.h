// Deals a tile in memory out to a team, in chunks that neighbouring threads take side by side.
#pragma once

#include "lowering/tile/dispatch/Window.h"

namespace heddle::tile {

struct Chunk {
  Indices element;
  /// Whether this thread has one: in the last round there may be too few.
  Condition exists;
};

/// Gives this thread's chunks of `length` elements: all at once if they are few, so that loads can
/// be issued together, and otherwise a few at a time inside a loop. Code that `isFallback` always
/// gets the loop, which takes few registers.
void forMyChunks(DispatchContext &context, llvm::ArrayRef<int64_t> shape, int64_t length,
                 llvm::function_ref<void(llvm::ArrayRef<Chunk>)> visit, bool isFallback = false);

/// Copies chunks of `length` through registers, reading zero from outside the source.
void copyChunks(DispatchContext &context, const Window &from, const Window &to, int64_t length,
                bool isFallback = false);

} // namespace heddle::tile
