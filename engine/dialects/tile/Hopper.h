// The tile dialect's ops for warp-specialised kernels. HopperOps.td describes them.
#pragma once

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

namespace heddle::tile {

template <typename Op>
struct SelfOrdering : mlir::OpTrait::TraitBase<Op, SelfOrdering> {};

/// On a kernel: only its first so many threads make the block's team. The rest are producers.
constexpr llvm::StringLiteral kTeamThreads = "heddle.team_threads";

/// On a tile.mma: it only starts the MMA. A tile.await gives the result.
constexpr llvm::StringLiteral kAsyncMma = "async";

} // namespace heddle::tile

#define GET_OP_CLASSES
#include "dialects/tile/HopperOps.h.inc"
