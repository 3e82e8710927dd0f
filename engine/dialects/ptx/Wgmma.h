// The ptx dialect's ops for Hopper's warpgroup products. WgmmaOps.td describes them.
#pragma once

#include "dialects/ptx/PtxDialect.h"

#define GET_OP_CLASSES
#include "dialects/ptx/WgmmaOps.h.inc"
