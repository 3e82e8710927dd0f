// The top level: linalg ops and attention in host functions become launches of tile kernels.
//
//     Placement   which ops become kernels        Group      which of them share one
//     Nest, Body  their loops and arithmetic      schedule/  how the loops are split
//     kernels/    the IR that results             PlainLoops the ops that stay behind
//     Overlaps    what happens if operands share memory
#pragma once

#include "mlir/Pass/PassManager.h"

namespace heddle {

struct Target;

/// Adds to a builtin.module's pass manager. Comes before buildKernelMapping.
void buildTensorLowering(mlir::OpPassManager &passes, const Target &target);

void registerTensorPasses();

namespace tensors {
std::unique_ptr<mlir::Pass> createApplyCodegenSpecs();
std::unique_ptr<mlir::Pass> createSubstituteUkernels();
std::unique_ptr<mlir::Pass> createGuardHostOps();
} // namespace tensors

} // namespace heddle
