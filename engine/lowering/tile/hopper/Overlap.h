// Keeps the tensor cores busy across the iterations of a consumer's loop.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

/// For a loop that only accumulates MMAs: waits for each iteration's one iteration later, and
/// releases its slots then. False if the loop is of another kind.
bool delayWaits(mlir::scf::ForOp loop, KernelState &state);

/// For a loop that computes between a first MMA and a last one, as attention does its softmax:
/// moves the last into the next iteration, to run during that iteration's computing. `issue` wraps
/// the starting of the two. False if the loop is of another kind.
bool rotateLastMma(mlir::scf::ForOp loop, KernelState &state,
                   llvm::function_ref<void(KernelBuilder &, llvm::function_ref<void()>)> issue);

/// For a loop in which nothing overlaps: says why its wgmmas are waited for at once.
void remarkOnWaits(mlir::scf::ForOp loop, KernelState &state);

} // namespace heddle::tile
