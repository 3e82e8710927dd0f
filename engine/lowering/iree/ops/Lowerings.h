// The parts of lower-iree-ops. Each replaces what it is given, or emits an error.
#pragma once

#include "dialects/Diagnostics.h"
#include "dialects/iree/ops/IreeOps.h"
#include "hardware/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace heddle::iree {

/// Moves the functions of the variant that suits the target best to where the executable is.
void unwrapExecutable(ExecutableOp executable, const Target &target);
mlir::LogicalResult bindArguments(mlir::func::FuncOp function);
/// In a binding. 1 for elements that IREE does not pack.
int64_t elementsInAByte(mlir::Type element);
/// A buffer of `type` that stands for the packed `bytes` throughout the subspan's block.
mlir::Value unpackBinding(SubspanOp subspan, mlir::MemRefType type, mlir::Value bytes,
                          bool isWritten);

mlir::LogicalResult lowerInnerTiled(InnerTiledOp op);
mlir::LogicalResult lowerGatherDma(CoalescedGatherDmaOp op, const Target &target);

inline mlir::InFlightDiagnostic cannotRun(mlir::Operation *op) {
  return heddle::emitError(op->getLoc(), Code::Unsupported)
         << "Heddle cannot run '" << op->getName() << "' ";
}

} // namespace heddle::iree
