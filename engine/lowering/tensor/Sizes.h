// The extents of a nest's loops, as values of host code.
#pragma once

#include "lowering/KernelBuilder.h"
#include "lowering/tensor/Nest.h"

namespace heddle::tensors {

mlir::Value sizeOf(KernelBuilder &host, mlir::Value array, int axis);

/// Reads each loop's extent off the operands, as it was before any merging, and asserts that they
/// all agree with it. One that is too small would be overrun.
llvm::SmallVector<mlir::Value> measureLoops(KernelBuilder &host, const Nest &nest);

} // namespace heddle::tensors
