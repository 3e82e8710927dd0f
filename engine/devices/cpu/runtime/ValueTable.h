// Decodes the narrow inputs of matrix instructions by looking them up.
#pragma once

#include "support/ElementType.h"

namespace heddle::cpu {

/// The value of every bit pattern of a type of up to 16 bits. It lasts as long as the process.
const float *valueTable(ElementType type);

} // namespace heddle::cpu
