// Tensors that are not a dense buffer of their own: slices, which kernels read where they lie, and
// results that kernels write straight into a part of a larger tensor.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace heddle::tensors {

/// On a tensor.extract_slice that only kernels read, perhaps through reshapes.
constexpr llvm::StringLiteral kViewAttr = "heddle.view";
/// On a store of a linalg op's result, whose memory is defined before that op.
constexpr llvm::StringLiteral kInPlaceAttr = "heddle.in_place";

/// A memref's own type, or the one that a tensor gets.
mlir::MemRefType memoryTypeOf(mlir::Value array);

bool isReshape(mlir::Operation *op);
/// Whether the tensor is such a slice, or a reshape of one that strides can describe.
bool isStridedView(mlir::Value tensor);
/// Slices or reshapes `memory` as `view` does its tensor.
mlir::Value viewLike(mlir::OpBuilder &b, mlir::Operation *view, mlir::Value memory);

} // namespace heddle::tensors
