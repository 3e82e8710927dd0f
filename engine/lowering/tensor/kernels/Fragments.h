// Register tiles with a layout of an instruction's own, for those that tile.mma does not issue.
#pragma once

#include "dialects/tile/Tile.h"
#include "lowering/KernelBuilder.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace heddle::tensors {

inline mlir::RankedTensorType tileType(const Layout &layout, mlir::Type element) {
  return mlir::RankedTensorType::get(layout.shape(), element,
                                     tile::LayoutAttr::get(element.getContext(), layout));
}

/// This thread's registers, as a vector with these leading dimensions and one more.
inline mlir::Value toRegisters(KernelBuilder &b, mlir::Value tile, Shape shape) {
  mlir::Type element = mlir::getElementTypeOrSelf(tile);
  int64_t count = tile::layoutOf(tile.getType())->size(Axis::Register);
  shape.push_back(count / llvm::product_of(shape));
  return b.createOrFold<mlir::vector::ShapeCastOp>(
      mlir::VectorType::get(shape, element),
      tile::ToRegistersOp::create(b, mlir::VectorType::get(count, element), tile));
}

inline mlir::Value fromRegisters(KernelBuilder &b, mlir::Value registers, mlir::Type tile) {
  auto type = mlir::cast<mlir::VectorType>(registers.getType());
  return tile::FromRegistersOp::create(
      b, tile,
      b.createOrFold<mlir::vector::ShapeCastOp>(
          mlir::VectorType::get(type.getNumElements(), type.getElementType()), registers));
}

} // namespace heddle::tensors
