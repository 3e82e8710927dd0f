// An MMA's layouts suit global memory badly. A warp that loads its part of a 16-bit B gets 16 bytes
// of each of four lines from an instruction. So such a tile goes by way of workgroup memory:
//
//     t = tile.load %x[i, j]         =>     tile.copy %x[i, j] to %buffer
//                                           t = tile.load %buffer
//
// and a store likewise. In a loop with tile.stages, any large load does, since a copy can start
// early. The buffers take only memory that costs little occupancy.
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Search.h"
#include "dialects/observe/Observe.h"
#include "dialects/tile/Hopper.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/MatrixMoves.h"

#include "mlir/IR/Matchers.h"

#include <set>

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kLineBytes = 128;

/// In cycles of the L1 cache, which serves one line, or one pass over the banks, in each.
bool coalescesBadly(RankedTensorType type) {
  Layout layout = *layoutOf(type);
  int64_t bytes = elementBytes(type.getElementType());
  int64_t run = std::gcd(layout.contiguousRun(layout.rank() - 1), 16 / bytes);
  std::set<Coordinates> lines;
  for (int64_t lane = 0; lane < layout.size(Axis::Lane); ++lane) {
    Coordinates element = layout.apply({0, lane});
    element.back() /= kLineBytes / bytes;
    lines.insert(element);
  }
  int64_t registers = layout.size(Axis::Register) * layout.size(Axis::Warp);
  int64_t passes = isMadeOfMatrices(layout, type.getElementType())
                       ? registers * bytes / 4
                       : registers / run * std::max<int64_t>(run * bytes / 4, 1);
  int64_t copying = 2 * type.getNumElements() * bytes / kLineBytes;
  return 2 * registers / run * std::ssize(lines) > 3 * (copying + passes);
}

class Stager {
public:
  explicit Stager(KernelState &state) : state(state) {
    int64_t registers = state.values.teamSize(Scope::Cta) * state.target.maxRegistersPerThread;
    int64_t blocks = std::max<int64_t>(state.target.registersPerSm / registers, 1);
    share = sharedBytesAvailable(state.kernel, state.target) / blocks - kReservedBytes;
    taken = bytesNeeded();
  }

  void visit(LoadOp load) {
    RankedTensorType type = load.getType();
    if (!suits(load, load.getSource(), type))
      return;
    Slice slice;
    bool startsEarly =
        canLoadEarly(load, slice) && stagesOf(cast<scf::ForOp>(load->getParentOp())) > 1;
    Value padding = load.getPadding();
    bool suitsCopy =
        hasWideRows(load.getSource(), type) &&
        (!padding || matchPattern(padding, m_Zero()) || matchPattern(padding, m_PosZeroFloat()));
    DispatchContext context(state, load);
    RankedTensorType spread =
        withLayout(type, coalescedLayout(type.getShape(), 1, context.lanes(), context.warps()));
    // With each element in one thread, the tile may be small enough to be prefetched.
    bool gainsTime = startsEarly && registersOf(type) > kFewRegisters &&
                     (suitsCopy || layoutOf(spread)->size(Axis::Register) <= kFewRegisters);
    if (!gainsTime && !(suitsCopy && coalescesBadly(type)))
      return;
    KernelBuilder b(load.getLoc(), load);
    AllocOp buffer = bufferFor(b, type);
    if (suitsCopy) {
      CopyOp::create(b, load.getSource(), load.getIndices(), buffer, ValueRange())
          ->setAttr(kImplicitAttr, b.getUnitAttr());
    } else {
      Value tile = LoadOp::create(b, spread, load.getSource(), load.getIndices(), padding);
      StoreOp::create(b, tile, buffer, ValueRange());
    }
    // Late, so that one barrier serves the copies of neighbouring loads.
    b.setInsertionPoint(firstUseOf(load));
    auto staged = LoadOp::create(b, load.getType(), buffer, ValueRange(), /*padding=*/nullptr);
    // Starting early hides more latency than a second block would.
    if (keepIfFits(buffer, startsEarly ? 2 * share : share)) {
      load.replaceAllUsesWith(staged.getResult());
      load.erase();
    }
  }

  void visit(StoreOp store) {
    RankedTensorType type = store.getValue().getType();
    if (!suits(store, store.getTarget(), type) || !hasWideRows(store.getTarget(), type) ||
        !coalescesBadly(type))
      return;
    KernelBuilder b(store.getLoc(), store);
    AllocOp buffer = bufferFor(b, type);
    StoreOp::create(b, store.getValue(), buffer, ValueRange());
    CopyOp::create(b, buffer, ValueRange(), store.getTarget(), store.getIndices());
    if (keepIfFits(buffer, share))
      store.erase();
  }

private:
  /// What the driver keeps for each block.
  static constexpr int64_t kReservedBytes = 1024;

  bool suits(TileOp op, TypedValue<MemRefType> memory, RankedTensorType tile) {
    int64_t bits = tile.getElementType().isIntOrFloat() ? tile.getElementTypeBitWidth() : 0;
    return op.getScope() == Scope::Cta && !op->hasAttr(TileDialect::kVariant) &&
           isa<BlockArgument>(rootOf(memory)) && !memory.getType().getMemorySpace() &&
           llvm::is_contained({8, 16, 32}, bits) && tile.getRank() <= 2 && !isPadded(tile) &&
           convergence(state.values, op->getBlock()) == Scope::Cta;
  }

  static bool hasWideRows(TypedValue<MemRefType> memory, RankedTensorType tile) {
    return memory.getType().isLastDimUnitStride() &&
           tile.getShape().back() * tile.getElementTypeBitWidth() % 128 == 0;
  }

  static Operation *firstUseOf(LoadOp load) {
    Operation *first = load->getBlock()->getTerminator();
    for (Operation *user : load->getUsers())
      if (Operation *step = load->getBlock()->findAncestorOpInBlock(*user);
          step->isBeforeInBlock(first))
        first = step;
    return first;
  }

  static AllocOp bufferFor(KernelBuilder &b, RankedTensorType tile) {
    Layout layout = swizzledLayout(tile.getShape(), tile.getElementTypeBitWidth());
    return AllocOp::create(b, bufferType(tile.getShape(), tile.getElementType()),
                           b.getAttr<LayoutAttr>(layout));
  }

  int64_t bytesNeeded() {
    DenseMap<Operation *, int64_t> slots;
    int64_t apart = 0;
    state.kernel.walk([&](scf::ForOp loop) {
      if (stagesOf(loop) > 1)
        for (auto [copy, buffer] : findEarlyCopies(loop, /*explain=*/false).copies) {
          // A ring lasts the whole loop, though its buffer may not seem to.
          bool isInside = loop->isAncestor(buffer);
          slots[buffer] = isInside ? 0 : stagesOf(loop);
          apart += isInside ? stagesOf(loop) * llvm::alignTo(bytesOf(buffer), 1024) : 0;
        }
    });
    return apart + packBuffers(state.kernel, state.values, slots).bytes;
  }

  bool keepIfFits(AllocOp buffer, int64_t room) {
    room = std::min(std::max(room, taken), sharedBytesAvailable(state.kernel, state.target));
    if (int64_t bytes = bytesNeeded(); bytes <= room) {
      taken = bytes;
      return true;
    }
    for (Operation *user : llvm::make_early_inc_range(buffer->getUsers())) {
      Operation *source = user->getOperand(0).getDefiningOp();
      user->erase();
      if (isa_and_nonnull<LoadOp>(source) && source->use_empty())
        source->erase();
    }
    buffer.erase();
    return false;
  }

  KernelState &state;
  /// In bytes: what costs no occupancy if each thread has all its registers, and what is in use.
  int64_t share, taken;
};

LogicalResult run(KernelState &state) {
  auto isStaged = [](Operation *op) { return op->hasAttr(TileDialect::kStages); };
  // The debugger shows each access as it is written.
  if (!(holdsAny<MmaOp>(state.kernel) || holds(state.kernel, isStaged)) ||
      state.kernel->hasAttr(kTeamThreads) || holdsAny<observe::ValueOp>(state.kernel))
    return success();
  SmallVector<LoadOp> loads;
  SmallVector<StoreOp> stores;
  state.kernel.walk([&](LoadOp load) { loads.push_back(load); });
  state.kernel.walk([&](StoreOp store) { stores.push_back(store); });
  Stager stager(state);
  for (LoadOp load : loads)
    stager.visit(load);
  for (StoreOp store : stores)
    stager.visit(store);
  return success();
}

} // namespace

const NamedPass kStageAccesses("tile-stage-accesses",
                               "Send through workgroup memory the loads and stores that coalesce "
                               "badly, or that can then start early",
                               onEachKernel<run>);

} // namespace heddle::tile
