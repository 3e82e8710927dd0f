// Layouts as people ask for them.
#pragma once

#include "hardware/Intrinsic.h"

namespace heddle {

/// A layout's own text, or an intrinsic's operand, followed by any number of steps:
///
///     MFMA_F32_16x16x16_F16.C | repeat register d1 2 | repeat warp d0 4 | slice d1
///
/// The steps are `repeat AXIS DIM COUNT`, `replicate AXIS COUNT`, `slice DIM`, `transpose`,
/// `permute DIM...`, `reshape SHAPE` and `invert`. Throws its errors.
Layout evaluateLayout(std::string_view expression, const Target *target = nullptr);

/// The operand that the expression starts from, if it does.
const IntrinsicOperand *startingOperand(std::string_view expression,
                                        const Target *target = nullptr);

} // namespace heddle
