// ldmatrix and stmatrix, for any layout that happens to be made of their 8x8 matrices.
#pragma once

#include "lowering/tile/dispatch/Window.h"

namespace heddle::tile {

/// Whether each 32-bit register of the layout is a matrix of 8 rows of 16 bytes, as it lies in
/// memory or transposed.
bool isMadeOfMatrices(const Layout &layout, mlir::Type element);

/// These need that, and a window with `hasWholeSharedRuns`.
llvm::SmallVector<mlir::Value> loadMatrices(DispatchContext &context, const Window &window,
                                            const Layout &layout);
void storeMatrices(DispatchContext &context, const Window &window, const Layout &layout,
                   llvm::ArrayRef<mlir::Value> registers);

} // namespace heddle::tile
