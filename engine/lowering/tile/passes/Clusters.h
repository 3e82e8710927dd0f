// What tile-prepare does for the ops that a whole cluster carries out.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle::tile {

/// Each block of a cluster has its own workgroup memory, so a buffer stands for one tile of which
/// every block has a copy: an op `by cluster` that fills it becomes each block's own. So does any,
/// if a cluster is one block. Barriers of the cluster go around the others where they are needed.
void prepareClusterOps(mlir::gpu::GPUFuncOp kernel);

} // namespace heddle::tile
