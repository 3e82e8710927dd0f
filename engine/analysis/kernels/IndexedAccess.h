// Plain loads and stores, and which element each thread touches.
#pragma once

#include "values/ValueAnalysis.h"

#include "mlir/IR/AffineMap.h"

namespace heddle {

/// The memref or tensor of a plain load or store, and its indices.
struct IndexedAccess {
  mlir::Value source;
  llvm::SmallVector<mlir::Value> operands;
  /// For the affine ops, which gives the indices from the operands. Otherwise null.
  mlir::AffineMap map;
  /// What one thread moves: an element or a vector.
  mlir::Type moved;

  std::vector<Samples> indices(ValueAnalysis &values) const;
};

std::optional<IndexedAccess> indexedAccessOf(mlir::Operation *op);

} // namespace heddle
