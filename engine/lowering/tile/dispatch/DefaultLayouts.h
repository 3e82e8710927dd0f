// The layouts that tiles get when no instruction dictates one.
#pragma once

#include "layout/Layout.h"

#include <functional>

namespace heddle::tile {

/// For coalesced accesses: a thread holds runs of up to `run` elements, lanes lie side by side
/// along the last axes, and warps divide the first ones. Threads that are left over hold copies.
Layout coalescedLayout(const Shape &shape, int64_t run, int64_t lanes, int64_t warps);

/// The same for a shape that the team may not divide: padded, if that takes far fewer registers.
Layout coalescedOrPadded(const Shape &shape, int64_t run, int64_t lanes, int64_t warps);

/// What it costs to split `dim` among `factor` more lanes or warps, where each has `left` steps.
using SplitCost = std::function<double(Axis axis, int dim, int64_t left, int64_t factor)>;

/// Splits the shape among all the threads, each time where it costs least, and rounds the extents
/// up. So 31x31 on 128 threads becomes 32x32, with 8 registers. `run` divides the last extent.
Layout paddedLayout(const Shape &shape, int64_t run, int64_t lanes, int64_t warps,
                    const SplitCost &cost);

/// Padding needs masks, so it has to save over a third of the registers.
Layout cheaperOf(const Layout &exact, const Layout &padded);

/// Free of bank conflicts for both row and column accesses of 16 bytes, and what TMA and wgmma
/// expect: slabs of 128, 64 or 32 bytes a row, each swizzled. Row-major if none of those fits.
Layout swizzledLayout(const Shape &shape, int elementBits);

} // namespace heddle::tile
