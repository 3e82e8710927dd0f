// The gpu dialect's share of the pipeline. Each function adds to a builtin.module's pass manager.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace heddle {

struct Target;

/// Makes the passes below known by name.
void registerGpuPasses();

/// Applies an embedded transform script, turns mapped scf.forall and scf.parallel loops into
/// launches, and checks the launches whose sizes are constants.
void buildKernelMapping(mlir::OpPassManager &passes, const Target &target);

/// Turns each gpu.launch into a gpu.func that has its own constants and knows its block size.
void buildKernelOutlining(mlir::OpPassManager &passes);

/// Leaves only the gpu ops that every back end has: ids and sizes of threads, blocks and clusters,
/// lane_id, barriers, 32-bit shuffles, ballot, printf and dynamic_shared_memory.
void buildThreadExpansion(mlir::OpPassManager &passes, const Target &target);

} // namespace heddle
