// The tile dialect's ops for tcgen05. TensorMemoryOps.td describes them.
#pragma once

#include "dialects/tile/Hopper.h"

#define GET_OP_CLASSES
#include "dialects/tile/TensorMemoryOps.h.inc"
