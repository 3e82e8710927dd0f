// The tile dialect. TileOps.td defines and explains its ops.
#pragma once

#include "layout/Layout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace heddle {
llvm::hash_code hash_value(const Layout &layout);
} // namespace heddle

#include "dialects/tile/TileOps.Dialect.h.inc"
#include "dialects/tile/TileOps.Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/tile/TileBase.Interfaces.h.inc"
#include "dialects/tile/TileOps.Attrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/tile/TileOps.h.inc"

namespace heddle::tile {

/// The layout in a register tile's type. Nothing before inference, or for any other type.
std::optional<Layout> layoutOf(mlir::Type type);

/// Whether that layout is larger than the tile. The places past the tile's end may hold any value.
bool isPadded(mlir::Type type);

/// Whether that layout has the tile's shape, or is marked as padded and covers it.
bool layoutFits(mlir::RankedTensorType tile);

mlir::RankedTensorType withLayout(mlir::Type tile, const Layout &layout);

/// Unlike MemRefType::clone, which keeps the layout map of the old rank.
mlir::MemRefType bufferType(llvm::ArrayRef<int64_t> shape, mlir::Type element);

/// Empty for a scalar.
llvm::ArrayRef<int64_t> shapeOf(mlir::Value value);

/// Whether it is a tile.copy or a tile.gather_copy that a tile.wait completes.
bool isAsyncCopy(mlir::Operation *op);

/// Whether tile.unpack can widen values to this type.
bool isUnpackedType(mlir::Type element);

} // namespace heddle::tile
