// A GPU divides by zero without a fault, and kernels count on that: the padding of a ragged tile is
// divided along with the rest. To LLVM it is undefined behaviour, so one zero that it can see makes
// it drop a whole vector's results, or all the code around them.
#pragma once

#include "mlir/IR/Operation.h"

#include "llvm/IR/IRBuilder.h"

namespace heddle {

/// Before translation to LLVM IR, which would fold a division of constants to poison.
void freezeDivisors(mlir::Operation *module);

/// Gets a result, and whether it is, element by element, one that has no true value. Returns what
/// takes its place.
using MarkDivision = llvm::Value *(*)(llvm::IRBuilderBase &, llvm::Value *result,
                                      llvm::Value *isUndefined);

/// Gives a value to every integer division and remainder: a divisor of 0 counts as 1, and the least
/// number over -1 wraps around. Those whose divisor is known to be safe get no more code.
void defineDivisions(llvm::Function &function, MarkDivision mark = nullptr);

} // namespace heddle
