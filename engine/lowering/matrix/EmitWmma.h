// NVIDIA's wmma ops. Their fragments are opaque: only wmma.load fills one from a matrix, and only
// wmma.store turns one back. In between they are flat vectors, on which elementwise work is fine.
#pragma once

#include "mlir/IR/Builders.h"

namespace heddle {

/// A 16x16 matrix in global or workgroup memory. PTX wants it to start at a multiple of 32 bytes,
/// and its rows at multiples of 16.
struct WmmaMatrix {
  static constexpr int64_t kStartAlignment = 32, kRowAlignment = 16;

  /// An !llvm.ptr to the first element.
  mlir::Value pointer;
  /// In elements, from one row to the next, or from one column to the next if `isColumnMajor`.
  int64_t pitch;
  bool isColumnMajor = false;
};

/// An !llvm.ptr to an element of a strided memref.
mlir::Value pointerTo(mlir::ImplicitLocOpBuilder &builder, mlir::Value memref,
                      mlir::ValueRange indices);

/// What one lane holds of an operand. A and B have each element twice.
mlir::VectorType wmmaFragmentType(mlir::Type element, bool isSum);

/// `operand` is 0, 1 or 2 for A, B or C.
mlir::Value loadWmma(mlir::ImplicitLocOpBuilder &builder, const WmmaMatrix &source, int operand,
                     mlir::Type element);
void storeWmma(mlir::ImplicitLocOpBuilder &builder, const WmmaMatrix &destination, mlir::Value sum);

/// a * b + c. `isColumnMajor` says how A and B were loaded.
mlir::Value multiplyWmma(mlir::ImplicitLocOpBuilder &builder, mlir::Value a, mlir::Value b,
                         mlir::Value c, std::array<bool, 2> isColumnMajor);

} // namespace heddle
