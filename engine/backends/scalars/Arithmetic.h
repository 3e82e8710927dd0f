// What both SPIR-V targets need beyond expandCoreOps.
#pragma once

#include "mlir/IR/PatternMatch.h"

namespace heddle {

/// Leaves no masked accesses, no reductions, no arithmetic on bf16, and none of the ops that the
/// conversions to SPIR-V get wrong.
void populateSpirvExpansionPatterns(mlir::RewritePatternSet &patterns);

} // namespace heddle
