// Keeps what kernels read and write in device memory.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::tensors {

/// Once the function's kernels are made. A tensor that host code reads too is copied there once. So
/// is one that is returned, if the function `isCalled` by others.
void keepOnDevice(mlir::func::FuncOp function, bool isCalled);

} // namespace heddle::tensors
