// The patterns that expandCoreOps adds to upstream's.
#pragma once

#include "backends/llvm/Lowering.h"

namespace heddle {

/// Turns transcendental math ops into calls, element by element.
void populateMathCallPatterns(mlir::RewritePatternSet &patterns, Math math);

/// Does arithmetic on floats of 8 bits or fewer in f32, and converts them with integer ops.
void populateSmallFloatPatterns(mlir::RewritePatternSet &patterns);

/// Replaces an elementwise op by the same op on f32, wherever `isNarrow` holds for an element type.
void computeInF32(mlir::Operation *op, mlir::PatternRewriter &rewriter,
                  llvm::function_ref<bool(mlir::Type)> isNarrow);

/// Defines the libclc functions that `module` declares.
void linkPortableMath(llvm::Module &module);

} // namespace heddle
