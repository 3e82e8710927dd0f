// One run of MLIR's parser over a draft.
#pragma once

#include "source/units/Draft.h"

namespace heddle {

struct Attempt {
  /// Null if the parser gave up.
  std::unique_ptr<mlir::Block> ops;
  /// In the unit's coordinates.
  Diagnostics diagnostics;
  /// The first use of each value that nothing defines, as a token.
  std::vector<int> undefined;
};

/// In a repaired draft, undefined values do not make the attempt fail: they come from holes.
Attempt attemptParse(const Unit &unit, const Draft &draft, mlir::MLIRContext &context);

} // namespace heddle
