// The tile dialect's ops for warp-specialised kernels. HopperOps.td describes them.
#pragma once

#include "dialects/Context.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

namespace heddle::tile {

template <typename Op>
struct SelfOrdering : mlir::OpTrait::TraitBase<Op, SelfOrdering> {};

/// Defined at namespace scope, adds ops to the dialect.
template <typename... Ops>
struct MoreOps : DialectRegistration {
  MoreOps()
      : DialectRegistration([](mlir::DialectRegistry &registry) {
          registry.addExtension(+[](mlir::MLIRContext *, TileDialect *dialect) {
            (mlir::RegisteredOperationName::insert<Ops>(*dialect), ...);
          });
        }) {}
};

/// On a kernel: only its first so many threads make the block's team. The rest are producers.
constexpr llvm::StringLiteral kTeamThreads = "heddle.team_threads";

/// On a tile.mma: it only starts the MMA. A tile.await gives the result.
constexpr llvm::StringLiteral kAsyncMma = "async";

} // namespace heddle::tile

#define GET_OP_CLASSES
#include "dialects/tile/HopperOps.h.inc"
