// The ops that compute a value, for passes that compute it again somewhere else.
#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SetVector.h"

namespace heddle {

/// Each op comes after those that compute its operands.
using Slice = llvm::SetVector<mlir::Operation *>;

/// Adds the ops that lead from values that are `available` to these. False if that takes a block
/// argument, an op with regions, or an op that is not `repeatable`.
inline bool gatherSlice(mlir::ValueRange values, Slice &slice,
                        llvm::function_ref<bool(mlir::Value)> available,
                        llvm::function_ref<bool(mlir::Operation *)> repeatable) {
  return llvm::all_of(values, [&](mlir::Value value) {
    mlir::Operation *op = value.getDefiningOp();
    if (available(value) || slice.contains(op))
      return true;
    return op && !op->getNumRegions() && repeatable(op) &&
           gatherSlice(op->getOperands(), slice, available, repeatable) && slice.insert(op);
  });
}

} // namespace heddle
