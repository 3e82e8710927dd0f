// The alloc-only phase of dispatch. Addresses have to be known before barriers can be placed, and
// both before any code is made. If the kernel then needs more workgroup memory than there is, its
// buffers are filled as late as they can be, so that more of them can share it.
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/observe/Observe.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/Variant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

LogicalResult reserve(KernelState &state) {
  bool allFit = true;
  state.kernel.walk([&](TileOp op) {
    op->removeAttr(TileDialect::kScratch);
    DispatchContext context(state, op);
    const Variant *variant = chooseVariant(op, context, judgeVariants(op, context));
    allFit &= variant != nullptr;
    if (int64_t bytes = variant ? variant->scratchBytes(op, context) : 0)
      op->setAttr(TileDialect::kScratch,
                  context.builder.getI64IntegerAttr(bytes * context.runningTeams()));
  });
  return success(allFit);
}

/// Whether another thread or op may change global memory in there, or signal that it has.
bool mayChangeGlobalMemory(Operation *root) {
  auto writesGlobal = [](const TileAccess &access) { return access.writes && !access.isShared(); };
  return holds(root, [&](Operation *op) {
    if (isa<TileOp, AllocOp>(op) && !isa<BarrierOp>(op))
      return llvm::any_of(accessesOf(op), writesGlobal);
    return !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() && !isMemoryEffectFree(op) &&
           !isa<observe::StatementOp, observe::ValueOp>(op) &&
           !hasSingleEffect<MemoryEffects::Read>(op);
  });
}

/// The one that announces the op to the debugger. Null in an ordinary run.
Operation *probeBefore(Operation *op) {
  while (op && !isa<observe::StatementOp>(op))
    op = op->getPrevNode();
  return op;
}

/// If the copy gives a buffer all that it ever holds, moves both down towards its first reader.
void fillLate(CopyOp copy) {
  auto buffer = copy.getTarget().getDefiningOp<AllocOp>();
  if (!buffer || !isPrivateToTiles(buffer) || copy.getAsync() || copy.getScope() != Scope::Cta ||
      !copy.getTargetIndices().empty() || isWorkgroupMemory(copy.getSource().getType()))
    return;
  llvm::SmallPtrSet<Operation *, 4> readers;
  for (Operation *user : buffer->getUsers()) {
    Operation *step = copy->getBlock()->findAncestorOpInBlock(*user);
    if (!step || step->isBeforeInBlock(copy) || isa<SlotOp>(user))
      return;
    readers.insert(step);
  }
  Operation *next = copy->getNextNode();
  while (next->getNextNode() && !readers.contains(next) && !mayChangeGlobalMemory(next))
    next = next->getNextNode();
  Operation *ownProbe = probeBefore(copy), *nextProbe = probeBefore(next);
  for (Operation *op : {buffer.getOperation(), ownProbe, copy.getOperation(), nextProbe})
    if (op && (op != nextProbe || op != ownProbe))
      op->moveBefore(next);
  if (copy->getParentOp()->removeAttr(TileDialect::kStages))
    emitRemark(copy->getParentOp()->getLoc(), Code::Pipelining)
        << "the loop gets one stage, since even that only fits if its buffers share memory";
}

LogicalResult run(KernelState &state) {
  if (failed(requireLayouts(state.kernel)) || failed(reserve(state)))
    return failure();
  if (!hasUntypedMemory(state.target) || packBuffers(state.kernel, state.values).bytes <=
                                             sharedBytesAvailable(state.kernel, state.target))
    return success();
  SmallVector<CopyOp> copies;
  state.kernel.walk([&](CopyOp copy) { copies.push_back(copy); });
  llvm::for_each(copies, fillLate);
  return reserve(state);
}

} // namespace

const NamedPass kReserveScratch("tile-reserve-scratch",
                                "Record the workgroup memory that each tile op's variant needs",
                                onEachKernel<run>);

} // namespace heddle::tile
