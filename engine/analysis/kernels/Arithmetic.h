// Integer ops and affine expressions, on samples. A value is held sign-extended from its width.
#pragma once

#include "analysis/kernels/Samples.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Operation.h"

namespace heddle {

/// The result of an op of the arith or index dialect, or of affine.apply.
Samples evaluateArithmetic(mlir::Operation *op, llvm::ArrayRef<Samples> operands);

/// The operands are the dimensions, then the symbols.
Samples evaluateAffine(mlir::AffineExpr expression, unsigned dimensions,
                       llvm::ArrayRef<Samples> operands);

} // namespace heddle
