// The extents of a nest's loops, as values of host code.
#pragma once

#include "lowering/tensor/Nest.h"

#include "mlir/IR/Builders.h"

namespace heddle::tensors {

mlir::Value sizeOf(mlir::ImplicitLocOpBuilder &host, mlir::Value array, int axis);

/// Reads each loop's extent off the operands, as it was before any merging, and asserts that they
/// all agree with it. One that is too small would be overrun.
llvm::SmallVector<mlir::Value> measureLoops(mlir::ImplicitLocOpBuilder &host, const Nest &nest);

} // namespace heddle::tensors
