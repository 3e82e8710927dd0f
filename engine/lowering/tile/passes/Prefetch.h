// Pipelining without asynchronous copies: the next iterations' tiles wait in registers.
//
//     for i:                         t = load source[0]
//       copy source[i] to buffer     for i, carrying t:
//       ...                    =>      store t to buffer;  t = load source[i + 1]
//                                      ...
#pragma once

#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

/// Loads up to `stages` - 1 iterations ahead. Says in a remark if registers allow fewer.
void prefetchIntoRegisters(const StagedLoop &staged, int64_t stages, KernelState &state);

} // namespace heddle::tile
