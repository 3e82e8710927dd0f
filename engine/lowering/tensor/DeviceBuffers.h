// A tensor lives in host memory, unless it only passes from one kernel to the next.
#pragma once

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

namespace heddle::tensors {

/// Moves a kernel's result to the device's memory, if nothing but kernels reads it.
void keepOnDevice(mlir::bufferization::ToTensorOp result);

} // namespace heddle::tensors
