// What integer ops and affine expressions do to facts. A sample is held sign-extended.
#pragma once

#include "values/Facts.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Operation.h"

namespace heddle {

/// The samples, zeros and range of a result of the arith, index or affine dialect. Of any other
/// op's result, at most the range.
Facts inferArithmetic(mlir::OpResult result, llvm::ArrayRef<const Facts *> operands);

/// The same for the least or the greatest of a map's results.
Facts inferAffine(mlir::AffineMap map, llvm::ArrayRef<const Facts *> operands, bool takesLeast);

/// The operands are the dimensions, then the symbols.
Samples evaluateAffine(mlir::AffineExpr expression, unsigned dimensions,
                       llvm::ArrayRef<Samples> operands);

/// What holds for a value that is either of two, where all threads choose alike.
Facts join(const Facts &first, const Facts &second);

} // namespace heddle
