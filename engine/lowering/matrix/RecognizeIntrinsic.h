// From an op to the intrinsic of the catalogue that it issues.
#pragma once

#include "hardware/Intrinsic.h"

#include "mlir/IR/Operation.h"

namespace heddle {

/// What an op asks for, whether or not any GPU has it.
struct MatrixRequest {
  /// For AMD's WMMA, the generation that the operands' lengths point to.
  Family family;
  /// Missing for moves, and for sparse, multi-block and other forms outside the catalogue.
  std::optional<MmaSignature> signature;
  /// Null if the catalogue has nothing that fits.
  const Intrinsic *intrinsic = nullptr;
};

/// Nothing unless `op` is a verified matrix op of the amdgpu, rocdl, nvgpu, nvvm or ptx dialect.
/// The target settles which fp8 family a rocdl op means.
std::optional<MatrixRequest> recognizeMatrixOp(mlir::Operation *op, const Target *target = nullptr);

/// Of a tcgen05.mma or a block-scaled mma.sync. Nothing for any other op.
std::optional<PtxKind> ptxKindOf(mlir::Operation *op);

/// The elements that share a scale in a tcgen05.mma.block_scale.
int scaleBlockOf(mlir::Operation *op);

/// Just the intrinsic, or null. Modifiers such as saturation or broadcasts stay on the op.
const Intrinsic *recognizeIntrinsic(mlir::Operation *op, const Target *target = nullptr);

} // namespace heddle
