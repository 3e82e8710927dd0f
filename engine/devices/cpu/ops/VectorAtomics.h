#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace heddle::cpu {

/// Only each element of a ptx.red is atomic, so it becomes a memref.atomic_rmw for each, which the
/// observers know.
void splitVectorAtomics(mlir::ModuleOp module);

} // namespace heddle::cpu
