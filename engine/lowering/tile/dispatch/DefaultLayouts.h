// The layouts that tiles get when no instruction dictates one.
#pragma once

#include "layout/Layout.h"

namespace heddle::tile {

/// For coalesced accesses: a thread holds runs of up to `run` elements, lanes lie side by side
/// along the last axes, and warps divide the first ones. Threads that are left over hold copies.
Layout coalescedLayout(const Shape &shape, int64_t run, int64_t lanes, int64_t warps);

/// Free of bank conflicts for both row and column accesses of 16 bytes, and what TMA and wgmma
/// expect: slabs of 128, 64 or 32 bytes a row, each swizzled. Row-major if none of those fits.
Layout swizzledLayout(const Shape &shape, int elementBits);

} // namespace heddle::tile
