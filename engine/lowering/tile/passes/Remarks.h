// Tells a kernel's author where it falls off the fast path.
#pragma once

#include "lowering/tile/dispatch/Variant.h"

namespace heddle::tile {

/// For an MMA in a staged loop: why the target's fastest variant was not the chosen one.
void remarkOnSlowMma(TileOp op, const Variant &chosen, llvm::ArrayRef<Verdict> verdicts,
                     const DispatchContext &context);

void remarkOnScales(MmaOp op, const Target &target);

void remarkOnSpill(mlir::Value tile, const Layout &layout);

} // namespace heddle::tile
