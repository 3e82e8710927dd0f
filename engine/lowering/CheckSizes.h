// The [input-limit] on what a back end writes out element by element. A few digits in a type could
// otherwise take it hours, or all memory.
#pragma once

#include "mlir/Pass/Pass.h"

namespace heddle {

std::unique_ptr<mlir::Pass> createCheckSizesPass();

} // namespace heddle
