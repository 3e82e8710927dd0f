// How the layout on one side of an op follows from the other, so that no element leaves its thread.
#pragma once

#include "lowering/tile/dispatch/Variant.h"

namespace heddle::tile {

/// What an op of one tile operand needs, given what is known of that operand and of its result.
/// Where both are known and disagree, one of the two has to be converted to what this says.
LayoutNeeds relateLayouts(TileOp op, const std::optional<Layout> &source,
                          const std::optional<Layout> &result);

/// Whether the layouts in the op's types are so related.
bool hasRelatedLayouts(TileOp op);

/// Where a tile.reshape finds each element of its result.
Layout orderOf(ReshapeOp op);

} // namespace heddle::tile
