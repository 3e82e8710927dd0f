// Moves a tile's elements between the threads of a team, through the variant's scratch.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

/// The scratch that `exchange` needs. A tile that is too large for it goes in pieces.
int64_t exchangeBytes(const DispatchContext &context, const Shape &shape, mlir::Type element);

/// From this thread's registers in one layout to those in another. With an `order` the tile takes
/// that one's shape on the way, as in tile.reshape, and its scratch is that of a tile of one axis.
mlir::Value exchange(DispatchContext &context, mlir::Value registers, const Shape &shape,
                     const Layout &from, const Layout &to,
                     const std::optional<Layout> &order = std::nullopt);

/// Memory holds no index, so that goes as an i64.
mlir::Type storedType(mlir::Type element);
mlir::Value castRegisters(KernelBuilder &builder, mlir::Value registers, mlir::Type element);

} // namespace heddle::tile
