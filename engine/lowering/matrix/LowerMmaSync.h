// The last step for the mma.sync forms that upstream cannot lower.
#pragma once

#include "mlir/Pass/Pass.h"

namespace heddle {

/// lower-mma-sync: turns ptx.mma, the bf16 and 16-row f64 forms of nvgpu.mma.sync, and wmma's
/// loads of one register into calls of LLVM's intrinsics. Run it before the conversion to NVVM,
/// which lowers the vector ops that it leaves. It runs on any op.
std::unique_ptr<mlir::Pass> createLowerMmaSyncPass();

} // namespace heddle
