// The arithmetic of the fp8 instructions that hardware/Accumulation.h describes.
#pragma once

#include "hardware/Intrinsic.h"

namespace heddle::cpu {

/// c += a * b, on row-major matrices of the instruction's n and k, and of `rows` rows.
void multiplyNarrowly(const Intrinsic &mma, int rows, const float *a, const float *b, float *c);

} // namespace heddle::cpu
