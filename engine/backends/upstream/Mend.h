// Upstream's passes out of the gpu dialect fail, abort or leave unusable code on some valid
// programs. A step before each rewrites just what it would get wrong, so its options, the pipelines
// and scripts that name it, and its output for any other program stay upstream's.
#pragma once

#include "mlir/Pass/Pass.h"

namespace heddle {

/// Runs `pass` on `op` through `run`, with its mending if it has any.
void runMended(const mlir::Pass &pass, mlir::Operation *op, llvm::function_ref<void()> run);

} // namespace heddle
