// From an intrinsic of the catalogue to the op that issues it.
#pragma once

#include "hardware/Intrinsic.h"

#include "mlir/IR/Builders.h"

namespace heddle {

/// The flat vector that one lane holds. Integers are signless, and tf32 is f32.
mlir::VectorType fragmentType(mlir::MLIRContext *context, const IntrinsicOperand &operand);

/// Each has its operand's fragmentType, in the register order of the operand's layout.
struct MatrixOperands {
  mlir::Value a, b, c;
  /// For a scaled MFMA a scalar f8E8M0FNU will do too, and null stands for 1.
  mlir::Value aScale, bScale;
};

/// Emits a * b + c, and returns it in the type of c. Integer sums wrap around. It takes any
/// MMA but the opaque NV_WMMA (see EmitWmma.h), and those that read shared memory.
mlir::Value emitMatrixInstruction(mlir::OpBuilder &builder, mlir::Location location,
                                  const Intrinsic &intrinsic, const MatrixOperands &operands);

} // namespace heddle
