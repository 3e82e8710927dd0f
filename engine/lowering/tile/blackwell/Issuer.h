// A thread of a specialised kernel that starts MMAs, and releases their operands' slots.
#pragma once

#include "lowering/tile/blackwell/TensorMmas.h"
#include "lowering/tile/hopper/Producer.h"

namespace heddle::tile {

void buildIssuer(KernelBuilder &builder, const Role &issuer, const SpecializationPlan &plan,
                 const PersistentGrid &grid, Supply &supply, TensorMmas &mmas);

} // namespace heddle::tile
