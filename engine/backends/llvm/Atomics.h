// LLVM's NVPTX back end ignores the ordering of an atomicrmw, and writes a relaxed `atom`.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

/// Makes each llvm.atomicrmw relaxed, with the fences around it that its ordering asks for. Run it
/// before memref.atomic_rmw is converted: that op promises no order, and a fence is slow.
void fenceAtomicUpdates(mlir::Operation *module);

} // namespace heddle
