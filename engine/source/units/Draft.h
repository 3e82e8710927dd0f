// A unit's text with its broken statements cut out, as it is given to MLIR's parser.
#pragma once

#include "source/units/Unit.h"

namespace heddle {

struct Repairs {
  /// For each statement, whether it is replaced by a hole.
  std::vector<bool> dropped;
  /// Holes lose their regions too.
  bool dropRegions = false;
  /// A written `loc(...)` would hide where the op itself is.
  bool dropLocations = false;
};

class Draft {
public:
  /// The text as it is.
  explicit Draft(const Unit &unit);
  /// Also closes what is unclosed, and leaves out stray braces and non-breaking spaces. A name
  /// that a dropped statement defines is left undefined, under a spelling that nothing else has.
  Draft(const Unit &unit, const Repairs &repairs, mlir::MLIRContext &context);

  std::string text;

  bool isVerbatim() const { return pieces.empty(); }
  /// The offset in the unit's text that a place in the draft stands for.
  uint32_t origin(Position position) const;

private:
  class Writer;

  struct Piece {
    uint32_t start;
    Span origin;
  };

  const Unit &unit;
  std::vector<Piece> pieces;
  std::optional<Lines> lines;
};

} // namespace heddle
