// f32 math on NVIDIA's special function unit, with no branches and no exact divisions.
#pragma once

#include "backends/llvm/GpuCode.h"

namespace heddle {

/// Without afn, each function is good to 4 ulp.
void useSpecialFunctionUnit(GpuCode &code);

} // namespace heddle
