// The tile dialect's share of the pipeline. Each function adds to the pass manager of a
// builtin.module whose kernels are outlined.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace heddle {
struct Target;
} // namespace heddle

namespace heddle::tile {

/// Gives every tile and buffer a layout.
void buildInference(mlir::OpPassManager &passes, const Target &target);

/// Reserves scratch, and gives kernels their faster copies where the target allows.
void buildSpecialization(mlir::OpPassManager &passes, const Target &target);

/// Settles when things happen and where they lie: stages, addresses and barriers.
void buildScheduling(mlir::OpPassManager &passes, const Target &target);

/// Replaces each op with its variant's code, and each tile with one thread's share of it.
void buildDispatch(mlir::OpPassManager &passes, const Target &target);

void registerTilePasses();

} // namespace heddle::tile
