// The [intrinsic-target] check. LLVM ends the process on an instruction that its target lacks, so
// this has to come before every back end.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

struct Target;

/// Emits an error if `op` is a matrix op that the target cannot issue.
mlir::LogicalResult checkIntrinsic(mlir::Operation *op, const Target &target);

/// The same for every op in `root`, as the pass check-intrinsics{target=...} does.
mlir::LogicalResult checkIntrinsics(mlir::Operation *root, const Target &target);

} // namespace heddle
