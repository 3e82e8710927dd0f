// For a kernel that needs more workgroup memory than there is: lets more of its buffers share it.
// First they are filled as late as they can be. If that is not enough, a tile that a loop only
// reads waits in registers, and is stored anew for each op that reads it.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

/// False if the kernel fits as it is.
bool shortenLifetimes(KernelState &state);

} // namespace heddle::tile
