#include "lowering/tile/analysis/Stages.h"

#include "dialects/Diagnostics.h"
#include "lowering/tile/analysis/Buffers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

class EarlyCopies {
public:
  explicit EarlyCopies(scf::ForOp loop) : loop(loop) {
    loop.walk([&](Operation *op) {
      for (const Access &access : accessesOf(op))
        if (access.writes)
          written.insert(access.memory);
      managesCopies |= isa<CommitOp, WaitOp>(op);
    });
  }

  /// Why the copy cannot start in an earlier iteration, or null. Gathers what it depends on.
  const char *obstacle(CopyOp copy, DenseSet<Operation *> &slice) const {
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
    if (mayBeWritten(copy.getSource()))
      return "the loop may write to its source";
    slice.insert(copy);
    auto isKnownEarly = [&](Value operand) { return operand == buffer || gather(operand, slice); };
    if (!llvm::all_of(copy->getOperands(), isKnownEarly))
      return "its indices depend on earlier iterations";
    return nullptr;
  }

private:
  bool mayBeWritten(Value memory) const {
    return llvm::any_of(written, [&](Value other) { return mayOverlap(memory, other); });
  }

  bool gather(Value value, DenseSet<Operation *> &slice) const {
    scf::ForOp loop = this->loop;
    if (loop.isDefinedOutsideOfLoop(value) || value == loop.getInductionVar())
      return true;
    Operation *op = value.getDefiningOp();
    if (!op || op->getNumRegions() || isa<TileOp>(op))
      return false;
    auto isStable = [&](const Access &access) { return !mayBeWritten(access.memory); };
    if (!isMemoryEffectFree(op) &&
        !(hasSingleEffect<MemoryEffects::Read>(op) && llvm::all_of(accessesOf(op), isStable)))
      return false;
    return !slice.insert(op).second ||
           llvm::all_of(op->getOperands(), [&](Value operand) { return gather(operand, slice); });
  }

  scf::ForOp loop;
  DenseSet<Value> written;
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
    DenseSet<Operation *> slice;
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
