// MLIR's parser stops at its first error. To find the others, the statement at fault is replaced by
// a hole and the unit is parsed again, until it goes through or the budget is spent.
#pragma once

#include "source/units/Attempt.h"

namespace heddle {

/// As much of the unit as parses. Its errors go into the unit.
Attempt recover(Unit &unit, mlir::MLIRContext &context);

/// Holes with only the names of its symbols, so that their uses are no errors.
Attempt keepOnlySymbols(Unit &unit, mlir::MLIRContext &context);

} // namespace heddle
