// The patterns that expandCoreOps and convertToLlvm add to upstream's.
#pragma once

#include "backends/llvm/Lowering.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace heddle {

/// Applies patterns as far as they go. An op that they did not get to is reported when it fails to
/// convert.
void applyExpansions(mlir::Operation *module, mlir::RewritePatternSet patterns);

/// Turns transcendental math ops into calls, element by element.
void populateMathCallPatterns(mlir::RewritePatternSet &patterns, Math math);

/// Does arithmetic on floats of 8 bits or fewer in f32, and converts them with integer ops.
void populateSmallFloatPatterns(mlir::RewritePatternSet &patterns);

/// The same for bf16, on targets that lack it.
void populateBfloatPatterns(mlir::RewritePatternSet &patterns);

/// Converts to f16 with integer ops.
void populateHalfRoundingPatterns(mlir::RewritePatternSet &patterns);

/// Carries out the rounding mode of an arith.truncf to a format that has infinities.
void populateRoundingModePatterns(mlir::RewritePatternSet &patterns);

/// Leaves only accesses to consecutive whole bytes of 1-D vectors, constant indices of rows, and
/// reductions without masks.
void populateVectorPartPatterns(mlir::RewritePatternSet &patterns);

/// Turns masked loads and stores of 1-D vectors into a branch for each element.
void populateMaskedAccessPatterns(mlir::RewritePatternSet &patterns);

/// Replaces the op by a memref.generic_atomic_rmw.
void updateInALoop(mlir::memref::AtomicRMWOp update, mlir::RewriterBase &rewriter);

/// Converts memref.generic_atomic_rmw to a loop around a compare-and-swap.
void populateAtomicLoopPatterns(const mlir::LLVMTypeConverter &converter,
                                mlir::RewritePatternSet &patterns);

/// The scalar or vector of `element` that has the shape of `type`.
mlir::Type withElement(mlir::Type type, mlir::Type element);

/// Replaces an elementwise op by the same op on f32, wherever `isNarrow` holds for an element type.
void computeInF32(mlir::Operation *op, mlir::PatternRewriter &rewriter,
                  llvm::function_ref<bool(mlir::Type)> isNarrow);

/// Defines the libclc functions that `module` declares.
void linkPortableMath(llvm::Module &module);

} // namespace heddle
