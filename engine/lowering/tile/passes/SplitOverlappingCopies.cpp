// A tile.copy moves its tile piece by piece, so a piece could overwrite one that is yet to be read.
// Where the source and the target may overlap, the whole tile is loaded before any of it is stored.
#include "lowering/tile/passes/TilePass.h"

#include "values/Aliasing.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Elements for each thread. More would not stay in registers.
constexpr int64_t kLargestShare = 256;

void split(CopyOp copy) {
  ImplicitLocOpBuilder b(copy.getLoc(), copy);
  auto type = RankedTensorType::get(copy.getTileShape(), getElementTypeOrSelf(copy.getSource()));
  Value tile = LoadOp::create(b, type, copy.getSource(), copy.getSourceIndices(),
                              /*padding=*/nullptr, copy.getScope());
  // Within a block, tile-insert-barriers sees to it.
  if (copy.getScope() == Scope::Cluster)
    BarrierOp::create(b, Scope::Cluster);
  StoreOp::create(b, tile, copy.getTarget(), copy.getTargetIndices(), copy.getScope());
  copy.erase();
}

LogicalResult run(KernelState &state) {
  state.kernel.walk([&](CopyOp copy) {
    if (!mayOverlap(copy.getSource(), copy.getTarget()))
      return;
    int64_t threads = state.values.teamSize(std::min(copy.getScope(), Scope::Cta));
    bool isCheap = llvm::product_of(copy.getTileShape()) <= kLargestShare * threads &&
                   !copy->hasAttr(TileDialect::kVariant);
    if (isCheap || !overlapIfArgumentsDo(copy.getSource(), copy.getTarget()))
      return split(copy);
    // A launch then refuses arguments that overlap.
    state.kernel.setArgAttr(cast<BlockArgument>(rootOf(copy.getTarget())).getArgNumber(),
                            kDisjointAttr, UnitAttr::get(copy.getContext()));
  });
  return success();
}

} // namespace

const NamedPass kSplitOverlappingCopies(
    "tile-split-overlapping-copies",
    "Turn each tile.copy that may overwrite its own source into a load and a store",
    onEachKernel<run>);

} // namespace heddle::tile
