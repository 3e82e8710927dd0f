// Waits for each wgmma of a loop only where its result is first needed. In attention's backward
// pass:
//
//     s = mma async (k, q); dp = mma async (v, do)
//     await 1; p = exp(s)
//     dv = mma async (p, do, dv)
//     await 1; ds = p * dp
//     dk = mma async (ds, q, dk); store ds
//     dq = mma (ds, k); release the slots of q and do
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

/// No op changes its place but the releases, and each iteration ends with nothing in flight. False
/// if no work would be done while an MMA runs.
bool waitAtFirstUses(mlir::scf::ForOp loop, KernelState &state);

} // namespace heddle::tile
