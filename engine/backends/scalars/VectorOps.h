// Ops on vectors as ops on their elements, for the SPIR-V targets, which have only short vectors.
#pragma once

#include "mlir/IR/Builders.h"

namespace heddle {

/// The elements of a vector, in row-major order. A scalar is its own one element.
using Scalars = llvm::SmallVector<mlir::Value>;

/// The bits of a number, or of each number in a vector. An index has 64.
unsigned widthOf(mlir::Type type);

/// The elements of all results of a vector op that moves or reinterprets elements, or
/// nothing for any other op. `carrierOf` gives the type that the elements of a type travel as:
/// their own, or an integer that holds their bits, zero-extended.
std::optional<Scalars> computeOnElements(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                                         llvm::ArrayRef<Scalars> operands,
                                         llvm::function_ref<mlir::Type(mlir::Type)> carrierOf);

/// Makes a copy of an elementwise op for each element, and returns the elements of all results.
Scalars repeatForElements(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                          llvm::ArrayRef<Scalars> operands,
                          llvm::function_ref<mlir::Type(mlir::Type)> carrierOf);

} // namespace heddle
