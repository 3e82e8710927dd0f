// Block scales where the hardware has none: the operands are widened and scaled first.
#pragma once

#include "dialects/tile/Tile.h"
#include "lowering/KernelBuilder.h"

namespace heddle::tile {

/// Bytes of two fp4 values along `axis`, as f16.
mlir::Value unpackFp4(KernelBuilder &b, mlir::Value bytes, int64_t axis);

/// Each run along `axis` times its scale, as `element`. The scales have that axis last, and may be
/// null.
mlir::Value scaled(KernelBuilder &b, mlir::Value tile, mlir::Value scales, int64_t axis,
                   mlir::Type element);

/// Gives the op operands of bf16, which holds each scaled value that is in its range exactly.
void applyScalesFirst(MmaOp op);

} // namespace heddle::tile
