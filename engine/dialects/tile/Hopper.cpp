#include "dialects/tile/Hopper.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/tile/HopperOps.cpp.inc"

namespace heddle::tile {

static const MoreOps<
#define GET_OP_LIST
#include "dialects/tile/HopperOps.cpp.inc"
    >
    registration;

} // namespace heddle::tile
