// The rules that several tile ops share.
#pragma once

#include "dialects/tile/Tile.h"

namespace heddle::tile {

/// "4x8", or "a scalar".
std::string text(llvm::ArrayRef<int64_t> shape);

/// What holds for every op.
mlir::LogicalResult verifyCommon(mlir::Operation *op);
/// That, and that both have one type of element.
mlir::LogicalResult verifySameElements(mlir::Operation *op, mlir::Value from, mlir::Value to);
/// A tile's place in a memref.
mlir::LogicalResult verifyWindow(mlir::Operation *op, mlir::TypedValue<mlir::MemRefType> memory,
                                 mlir::ValueRange indices, llvm::ArrayRef<int64_t> tile);
/// `narrow` is `wide` without `axis`.
mlir::LogicalResult verifyDroppedAxis(mlir::Operation *op, mlir::Value wide, mlir::Value narrow,
                                      uint64_t axis);

} // namespace heddle::tile
