// How the layout on one side of an op follows from the other, so that no element leaves its thread.
#pragma once

#include "lowering/tile/dispatch/Variant.h"

namespace heddle::tile {

/// The layout that a value has so far, if it is a tile.
using KnownLayouts = llvm::function_ref<std::optional<Layout>(mlir::Value)>;

/// What an op other than an MMA needs, given what is known of its tiles. Where that disagrees, they
/// have to be converted to what this says. All the results of an op need one layout.
LayoutNeeds relateLayouts(TileOp op, const DispatchContext &context, KnownLayouts known);

/// How the team's threads share out the elements of a tile.gather_copy.
Layout layoutOfCopy(GatherCopyOp op, const DispatchContext &context);

/// Whether the layouts in the op's types are so related.
bool hasRelatedLayouts(TileOp op, const DispatchContext &context);

/// A variant that needs just that of its op.
template <typename Op>
struct RelatedVariant : VariantOf<Op> {
  using VariantOf<Op>::VariantOf;
  void check(Op op, const DispatchContext &context, Predicates &require) const override {
    require("the layouts of its tiles go together", hasRelatedLayouts(op, context));
  }
};

/// Where a tile.reshape finds each element of its result.
Layout orderOf(ReshapeOp op);

} // namespace heddle::tile
