// Takes one kernel out of its gpu.module, as ordinary functions.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace heddle::cpu {

/// A module with a copy of `kernel` and of all that it refers to. A gpu.func becomes a func.func:
/// its workgroup buffers turn into globals, and its private ones into allocas.
mlir::OwningOpRef<mlir::ModuleOp> extractKernel(mlir::FunctionOpInterface kernel);

} // namespace heddle::cpu
