// One step of a matmul, with the instruction that a schedule names.
#pragma once

#include "lowering/tensor/kernels/Kernel.h"

namespace heddle::tensors {

/// A buffer or a register tile.
struct Operand {
  mlir::Value tile;
  bool isTransposed = false;
};

/// As a tile.mma.
mlir::Value multiplyTiles(KernelBuilder &b, const Schedule &schedule, Operand lhs, Operand rhs,
                          mlir::Value acc);

/// The accumulators of NV_WMMA. Nobody knows which lane holds which, so they are no tile until they
/// have been through workgroup memory, and the operands have to be there too.
class OpaqueAccumulator {
public:
  /// Each warp has a block of the schedule's tile.
  explicit OpaqueAccumulator(Kernel &kernel);

  Steps::Values zeros();
  Steps::Values multiply(Operand lhs, Operand rhs, mlir::ValueRange acc);
  mlir::Value toTile(mlir::ValueRange acc);

private:
  mlir::gpu::MMAMatrixType typeOf(const IntrinsicOperand &operand) const;
  mlir::Value load(Operand from, const IntrinsicOperand &operand, mlir::Value row,
                   mlir::Value column);

  Kernel &kernel;
  KernelBuilder &b;
  const Schedule &schedule;
  const Intrinsic &instruction;
  /// Of this warp's block, the instructions along each side and its first row and column.
  int64_t down, across;
  mlir::Value warp, top, left;
};

} // namespace heddle::tensors
