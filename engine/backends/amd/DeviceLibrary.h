// What upstream's lowering to ROCDL takes from ROCm's device libraries, apart from math.
#pragma once

#include "llvm/IR/Module.h"

namespace heddle {

/// Defines the functions for block and grid sizes, and turns each call of printf into a record in
/// the buffer that HIP prints after a launch. For code objects from version 5 on.
void defineAmdDeviceLibrary(llvm::Module &module);

} // namespace heddle
