// The layouts of values: what the tile compiler infers, and what matrix instructions dictate.
#pragma once

#include "analysis/Document.h"
#include "lowering/tile/Report.h"

namespace heddle {

/// What the tile compiler makes of a unit, made once for each text and target. Of a unit with
/// errors, as much as it can tell, and no diagnostics.
const tile::Report &tileReportOf(Document &document, const Unit &unit);

/// What became of this op. Null if nothing is known.
const tile::OpReport *tileReportOf(Document &document, const Unit &unit, mlir::Operation *op);

struct ValueLayout {
  Layout layout;
  /// Such as "operand A of MFMA_F32_16x16x16_F16". Empty if it was inferred or written.
  std::string role;
};

std::optional<ValueLayout> layoutOfValue(Document &document, const Unit &unit, mlir::Value value);

/// The layout that a type spells out: a tile's encoding, or the swizzle of a tensor map.
std::optional<Layout> layoutInType(mlir::Type type);

} // namespace heddle
