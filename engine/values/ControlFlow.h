// How values pass through the loops and branches of one thread.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

/// Whether each thread runs the op's regions by itself, as RegionBranchOpInterface describes.
bool isSequentialControlFlow(mlir::Operation *op);

/// scf.for or affine.for.
bool isCountedLoop(mlir::Operation *op);

/// What decides which of such an op's regions run, and how often.
llvm::SmallVector<mlir::Value> controlsOf(mlir::Operation *op);
/// What decides which of a region's blocks run.
llvm::SmallVector<mlir::Value> controlsOf(mlir::Region &region);

/// The operands that may become a result or a region's argument of such an op, or the argument of
/// a block that is branched to. Empty if they are not all known.
llvm::SmallVector<mlir::Value> sourcesOf(mlir::Value value);

} // namespace heddle
