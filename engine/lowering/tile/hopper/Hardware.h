// What Hopper's passes and variants both need to know about its instructions.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

constexpr int64_t kWarpgroup = 128;

/// Numbered barriers of a specialised kernel: one for all consumers, then one for each warpgroup's
/// turn at the tensor cores.
constexpr int kTeamBarrier = 1, kFirstTurnBarrier = 2;

/// On a loop whose MMAs only add to its accumulators, and run on into the next iteration.
constexpr llvm::StringLiteral kAccumulatorsInFlight = "heddle.sums_in_flight";

/// On a tile.release that follows a proxy fence and a barrier, and so needs neither of its own.
constexpr llvm::StringLiteral kFencedAttr = "heddle.fenced";

/// Elsewhere ptxas advises against it, or turns it into a call.
inline bool multicastsQuickly(const Target &target) {
  return target.features.wgmma || target.features.tcgen05;
}

/// Whether the op is an MMA that uses wgmma, and so reads memory through the async proxy.
bool isWarpgroupMma(mlir::Operation *op, KernelState &state);

/// Whether it is one that can be left running: one that promotes partial sums waits for each.
bool canRunAsynchronously(MmaOp op, KernelState &state);

/// For a buffer in the layout that TMA and wgmma share: the elements in a row of one slab.
std::optional<int64_t> slabWidthOf(mlir::Value buffer);

/// What one TMA instruction moves.
struct Box {
  Shape shape;
  /// The bytes of a row, if the rows are swizzled.
  int64_t swizzleBytes = 0;
};

/// The largest box of which one, or several side by side, fill the buffer as its layout says.
std::optional<Box> boxOfBuffer(mlir::Value buffer);

/// If a tile's registers fall into boxes that a warp holds alone and TMA can store: their layout.
std::optional<Layout> boxOfWarp(const Layout &tile, mlir::Type element);

/// The mbarriers for that many slots, which are yet to be opened.
mlir::Value makePipe(KernelBuilder &builder, mlir::Location location, int64_t slots);

/// The warp's number, in a form that ptxas knows to be the same for all its lanes.
mlir::Value uniformWarp(KernelBuilder &builder, mlir::Value thread);

/// Orders this thread's own accesses to workgroup memory before later ones by wgmma and TMA: its
/// writes before their reads, and its reads before TMA's writes.
void fenceAsyncProxy(KernelBuilder &builder);

} // namespace heddle::tile
