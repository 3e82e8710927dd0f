// Upstream's passes out of the gpu dialect fail, abort or leave unusable code on some valid
// programs. For each such pass P, the pass mend-P rewrites just what it would get wrong. So P's
// options, and its output for any other program, stay upstream's.
//
// Upstream's own pipelines and transform scripts name P too, and cannot be edited. So mend-P is
// started by the pass manager's action handler, wherever P is about to run.
//
// Each can go when mlir-opt gets its example in tests/workarounds right.
#pragma once

#include "mlir/Pass/Pass.h"

namespace heddle {

/// Runs `pass` on `op` through `run`, after its mending if it has one.
void runMended(const mlir::Pass &pass, mlir::Operation *op, llvm::function_ref<void()> run);

} // namespace heddle
