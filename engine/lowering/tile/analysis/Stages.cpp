#include "lowering/tile/analysis/Stages.h"

#include "dialects/Diagnostics.h"
#include "lowering/tile/analysis/Buffers.h"
#include "values/Slice.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class EarlyCopies {
public:
  explicit EarlyCopies(scf::ForOp loop) : loop(loop) {
    loop.walk([&](Operation *op) {
      for (const TileAccess &access : accessesOf(op))
        if (access.writes)
          written.push_back(access.memory);
      managesCopies |= isa<CommitOp, WaitOp>(op);
    });
  }

  /// Why the copy cannot start in an earlier iteration, or null. Gathers what it depends on.
  const char *obstacle(CopyOp copy, Slice &slice) {
    auto buffer = copy.getTarget().getDefiningOp<AllocOp>();
    if (managesCopies || copy.getAsync())
      return "the loop waits for copies by itself";
    if (copy->getParentOp() != loop)
      return "it is not directly in the loop's body";
    if (!buffer || !copy.getTargetIndices().empty() || copy.getScope() != Scope::Cta)
      return "it is not the whole block filling a whole tile.alloc";
    if (!isPrivateToTiles(buffer) || llvm::any_of(buffer->getUsers(), llvm::IsaPred<SlotOp>))
      return "ops other than tile ops use its buffer";
    for (Operation *user : buffer->getUsers()) {
      Operation *step = copy->getBlock()->findAncestorOpInBlock(*user);
      if (!step || step->isBeforeInBlock(copy))
        return "its buffer is used before it, or outside the loop";
    }
    if (llvm::any_of(written, [&](Value other) { return mayOverlap(copy.getSource(), other); }))
      return "the loop may write to its source";
    auto isKnownEarly = [&](Value value) {
      return value == buffer || loop.isDefinedOutsideOfLoop(value) ||
             value == loop.getInductionVar();
    };
    if (!gatherSlice(copy->getOperands(), slice, isKnownEarly,
                     [&](Operation *op) { return isRepeatable(op, written); }))
      return "its indices depend on earlier iterations";
    slice.insert(copy);
    return nullptr;
  }

private:
  scf::ForOp loop;
  SmallVector<Value> written;
  bool managesCopies = false;
};

} // namespace

StagedLoop findEarlyCopies(scf::ForOp loop, bool explain) {
  StagedLoop staged{loop};
  EarlyCopies judge(loop);
  DenseSet<Operation *> producers;
  loop.walk([&](CopyOp copy) {
    bool bringsIn = isWorkgroupMemory(copy.getTarget().getType()) &&
                    !isWorkgroupMemory(copy.getSource().getType());
    if (!bringsIn || copy->getParentOfType<scf::ForOp>() != loop)
      return;
    Slice slice;
    if (const char *obstacle = judge.obstacle(copy, slice)) {
      if (explain)
        emitWarning(copy.getLoc(), Code::Pipelining) << "this copy is not pipelined: " << obstacle;
      return;
    }
    staged.copies.push_back(copy);
    producers.insert_range(slice);
  });
  for (Operation &op : *loop.getBody())
    if (producers.contains(&op))
      staged.producers.push_back(&op);
  return staged;
}

int64_t stagesOf(scf::ForOp loop) {
  auto stages = loop->getAttrOfType<IntegerAttr>(TileDialect::kStages);
  return stages ? stages.getInt() : 1;
}

AllocOp makeRing(AllocOp buffer, int64_t count, Operation *before) {
  SmallVector<int64_t> shape{count};
  llvm::append_range(shape, buffer.getType().getShape());
  OpBuilder builder(before);
  return AllocOp::create(builder, buffer.getLoc(),
                         bufferType(shape, buffer.getType().getElementType()),
                         buffer.getLayoutAttr());
}

} // namespace heddle::tile
