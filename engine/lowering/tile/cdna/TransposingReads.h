// gfx950's ds_read_tr, for a fragment whose registers run down the columns of a tile.alloc.
//
// Sixteen lanes read a matrix of 16 columns, 8 bytes each, and each gets one column: four elements
// of 16 bits, or eight of 8.
#pragma once

#include "lowering/tile/dispatch/Window.h"

namespace heddle::tile {

bool suitsTransposingReads(const Layout &layout, mlir::Type element);

/// This needs that, and a window with `hasWholeSharedRuns`.
llvm::SmallVector<mlir::Value> readTransposed(DispatchContext &context, const Window &window,
                                              const Layout &layout);

} // namespace heddle::tile
