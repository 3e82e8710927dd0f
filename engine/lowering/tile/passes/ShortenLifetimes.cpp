#include "lowering/tile/passes/ShortenLifetimes.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/observe/Observe.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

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

/// The buffer that the op fills wholly, if all other uses come later in its block. Else null.
AllocOp bufferFilledBy(TileOp fill, Value target, ValueRange indices, ArrayRef<int64_t> shape) {
  auto buffer = target.getDefiningOp<AllocOp>();
  auto comesLater = [&](Operation *user) {
    Operation *step = fill->getBlock()->findAncestorOpInBlock(*user);
    return step && !step->isBeforeInBlock(fill) && !isa<SlotOp>(user);
  };
  bool isWhole = shape == shapeOf(target) &&
                 llvm::all_of(indices, [](Value index) { return matchPattern(index, m_Zero()); });
  return buffer && isWhole && isPrivateToTiles(buffer) && fill.getScope() == Scope::Cta &&
                 llvm::all_of(buffer->getUsers(), comesLater)
             ? buffer
             : nullptr;
}

AllocOp bufferFilledBy(CopyOp copy) {
  return copy.getAsync() || isWorkgroupMemory(copy.getSource().getType())
             ? nullptr
             : bufferFilledBy(copy, copy.getTarget(), copy.getTargetIndices(), copy.getTileShape());
}

/// Moves the copy and its buffer down towards the first reader.
void fillLate(CopyOp copy) {
  AllocOp buffer = bufferFilledBy(copy);
  if (!buffer)
    return;
  llvm::SmallPtrSet<Operation *, 4> readers;
  for (Operation *user : buffer->getUsers())
    readers.insert(copy->getBlock()->findAncestorOpInBlock(*user));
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

/// Reading the source again would not do, since the kernel may write to it meanwhile.
void keepInRegisters(CopyOp copy, KernelState &state) {
  AllocOp buffer = bufferFilledBy(copy);
  if (!buffer)
    return;
  SmallVector<Operation *> readers =
      llvm::filter_to_vector(llvm::SetVector<Operation *>(llvm::from_range, buffer->getUsers()),
                             [&](Operation *user) { return user != copy; });
  auto onlyReads = [](Operation *user) {
    return cast<TileOp>(user).getScope() == Scope::Cta && !writesWorkgroupMemory(user) &&
           !isAsyncCopy(user);
  };
  if (!llvm::all_of(readers, onlyReads) ||
      llvm::all_of(readers, [&](Operation *user) { return user->getBlock() == copy->getBlock(); }))
    return;
  MemRefType type = buffer.getType();
  DispatchContext context(state, copy);
  Layout layout = coalescedOrPadded(type.getShape(),
                                    std::max<int64_t>(16 / elementBytes(type.getElementType()), 1),
                                    context.lanes(), context.warps());
  KernelBuilder b(copy.getLoc(), copy);
  Value tile = LoadOp::create(
      b, withLayout(RankedTensorType::get(type.getShape(), type.getElementType()), layout),
      copy.getSource(), copy.getSourceIndices(), /*padding=*/nullptr);
  for (Operation *reader : readers) {
    b.setInsertionPoint(reader);
    Value own = b.clone(*buffer)->getResult(0);
    StoreOp::create(b, tile, own, ValueRange());
    reader->replaceUsesOfWith(buffer, own);
  }
  emitRemark(copy.getLoc(), Code::SlowPath)
      << "workgroup memory is short, so this tile waits in registers, and is stored for each use";
  copy.erase();
  buffer.erase();
}

} // namespace

bool shortenLifetimes(KernelState &state) {
  auto fits = [&] {
    KernelState current(state.kernel, state.target);
    return packBuffers(state.kernel, current.values).bytes <=
           sharedBytesAvailable(state.kernel, state.target);
  };
  if (packBuffers(state.kernel, state.values).bytes <=
      sharedBytesAvailable(state.kernel, state.target))
    return false;
  SmallVector<CopyOp> copies;
  state.kernel.walk([&](CopyOp copy) { copies.push_back(copy); });
  llvm::for_each(copies, fillLate);
  state.kernel.walk([](StoreOp store) {
    if (AllocOp buffer =
            bufferFilledBy(store, store.getTarget(), store.getIndices(), shapeOf(store.getValue())))
      buffer->moveBefore(store);
  });
  for (CopyOp copy : llvm::reverse(copies))
    if (!fits())
      keepInRegisters(copy, state);
  return true;
}

} // namespace heddle::tile
