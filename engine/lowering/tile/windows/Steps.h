// The steps of tile-find-windows, in their order.
#pragma once

#include "lowering/tile/windows/Polynomial.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

/// Where a loop adds one scalar to all of a tile of integers that it carries, it carries the sum of
/// those scalars too, and the tile follows from that.
void carryScalars(mlir::scf::ForOp loop);

/// Has the sanitizer compare the index of each access of a pointer with its exact value.
void checkOverflows(mlir::Operation *kernel, Polynomials &algebra);

/// Turns each `index % bound` in the offsets of a load into `index`, with a mask, if the elements
/// that wrap around reach no result.
void unwrap(mlir::Value loaded, Polynomial &offsets, llvm::SmallVector<Conjunct> &mask,
            Polynomials &algebra);

/// Stops a loop from carrying what only its next iteration uses.
void dropIdleValues(mlir::scf::ForOp loop);

/// Computes each tile that follows from iotas and scalars again for each of its users. One mask
/// then serves tiles of two layouts with no conversion.
void recomputeIndexTiles(mlir::Operation *kernel);

} // namespace heddle::tile
