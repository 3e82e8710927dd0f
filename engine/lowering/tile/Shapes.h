// Building tiles from other tiles, for code in which a scalar stands for a tile of one element.
#pragma once

#include "lowering/KernelBuilder.h"

namespace heddle::tile {

/// The element type itself for an empty shape.
mlir::Type tileType(llvm::ArrayRef<int64_t> shape, mlir::Type element);

/// The scalar that a splat or a constant has everywhere, or a scalar itself. Else null.
mlir::Value uniformOf(KernelBuilder &b, mlir::Value value);

/// An empty shape gives a scalar, and a scalar fills any shape.
mlir::Value reshaped(KernelBuilder &b, mlir::Value value, llvm::ArrayRef<int64_t> shape);

/// Repeats a value whose axes are the rising `axes` of `shape` along all the others.
mlir::Value spread(KernelBuilder &b, mlir::Value value, llvm::ArrayRef<int64_t> axes,
                   llvm::ArrayRef<int64_t> shape);

/// Axis i of the result is axis `order[i]` of the value.
mlir::Value permuted(KernelBuilder &b, mlir::Value value, llvm::ArrayRef<int64_t> order);

/// A number in a scalar's or a tile's type.
mlir::Value constantOf(KernelBuilder &b, mlir::Type type, double number);

/// Floats in another float type, rounded once.
mlir::Value castFloats(KernelBuilder &b, mlir::Value value, mlir::Type element);

/// Signed integers or indices, in another of those types.
mlir::Value castIntegers(KernelBuilder &b, mlir::Value value, mlir::Type element);

} // namespace heddle::tile
