// Matrix instructions on one lane's vectors, in IREE's order of operands (A, B, any scales, C) and
// of registers.
#pragma once

#include "dialects/iree/attributes/MmaKind.h"

#include "mlir/IR/Builders.h"

namespace heddle::iree {

/// One instruction for each point of the loops. `maps` cover the vectors' leading dimensions, and
/// the rest are an instruction's registers. Returns the new C.
mlir::Value issueInstructions(mlir::ImplicitLocOpBuilder &builder, const Intrinsic &intrinsic,
                              bool isColumnMajor, llvm::ArrayRef<mlir::AffineMap> maps,
                              mlir::ValueRange operands);
/// The same for any kind. A data-tiled one has many instructions at each point.
mlir::Value issueInstructions(mlir::ImplicitLocOpBuilder &builder, const MmaKind &kind,
                              llvm::ArrayRef<mlir::AffineMap> maps, mlir::ValueRange operands);

/// Maps for operands that are indexed [m, k], [n, k] and [m, n].
llvm::SmallVector<mlir::AffineMap> matmulMaps(mlir::MLIRContext *context, bool isScaled);

/// The instruction that gives the transposed sum from B's transpose and A's, if there is one.
const Intrinsic *exchangedForm(const Intrinsic &intrinsic);

} // namespace heddle::iree
