// The ops that drive the emitter by hand. WarpOps.td defines and explains them.
#pragma once

#include "dialects/tile/Tile.h"

#define GET_OP_CLASSES
#include "dialects/tile/WarpOps.h.inc"

namespace heddle::tile {

/// What an emitter says of A or of B, in terms that fit both.
struct EmitterOperand {
  EmitterOperand(EmitterAttr emitter, bool isB);

  bool isB;
  mlir::Type element;
  /// Whether it is stored with K as the last axis.
  bool isDepthLast;
  /// Along M for A, and along N for B: the warps, and the elements that each one has.
  int64_t warps, extent;
  int transformKind;
  int64_t valuesPerByte;

  /// A tile of `outer` rows of A or columns of B, as it is multiplied and as it is stored.
  Shape logicalShape(int64_t outer, int64_t depth) const;
  Shape storedShape(int64_t outer, int64_t depth) const;
};

/// The last axes of `memory` that hold one micro tile in a Ladder order: 16 rows, or one long one.
Shape microTileShape(EmitterAttr emitter, const EmitterOperand &operand, mlir::MemRefType memory);

} // namespace heddle::tile
