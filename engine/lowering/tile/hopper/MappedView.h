// A view of a kernel's argument that a tensor map can describe. The map's axes are those that the
// view drops, and then its own:
//
//     %head = memref.subview %q[%b, 0, %h, 0] [1, %n, 1, 128] [1, 1, 1, 1]
//
// has the map of %q with the axes 0, 2, 1, 3 and extents of %n and 128 for the last two. The tile
// at %head[%i, %j] is then the box at [%b, %h, %i, %j], and still ends where the view does.
//
// A memref.reinterpret_cast has the map of its own sizes and strides. If it has an offset, that is
// one more axis, whose rows are 16 bytes apart.
#pragma once

#include "lowering/KernelBuilder.h"
#include "lowering/gpu/Specialization.h"

#include "mlir/IR/IRMapping.h"

namespace heddle::tile {

struct MappedView {
  /// Nothing, with the reason, if there is no such map.
  static std::optional<MappedView> of(mlir::Value memory, const char **reason = nullptr);

  /// The values that a tile's place in the map depends on.
  llvm::SmallVector<mlir::Value> coordinatesOf(mlir::ValueRange indices) const;
  /// That place. The indices may have been left out. `copies` stand in for values.
  llvm::SmallVector<mlir::Value> originOf(KernelBuilder &builder, mlir::ValueRange indices,
                                          const mlir::IRMapping &copies = {}) const;

  mlir::BlockArgument argument;
  llvm::SmallVector<MapAxis> axes;
  /// Along the first axes, which are those that the view drops.
  llvm::SmallVector<mlir::OpFoldResult> fixed;
  /// For a reinterpret_cast, in place of `axes`: see kMapShapeAttr. `fixed` counts elements then.
  mlir::AffineMap shape;
  int64_t fixedUnit = 1;
};

} // namespace heddle::tile
