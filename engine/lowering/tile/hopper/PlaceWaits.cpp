#include "lowering/tile/hopper/PlaceWaits.h"

#include "dialects/Search.h"
#include "dialects/tile/Hopper.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {
namespace {

Value pipeBehind(Value operand) {
  auto slot = operand.getDefiningOp<SlotOp>();
  auto acquire = slot ? slot.getIndex().getDefiningOp<AcquireOp>() : nullptr;
  return acquire ? acquire.getPipe() : Value();
}

class Waits {
public:
  Waits(scf::ForOp loop, KernelState &state) : loop(loop), state(state) {}

  bool place() {
    bool overlaps = false;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*loop.getBody()))) {
      if (auto release = dyn_cast<ReleaseOp>(op)) {
        if (isInUse(release.getPipe()))
          heldBack.push_back(release);
        continue;
      }
      awaitOldest(neededBy(op), op);
      overlaps |= !inFlight.empty() && worksOnTiles(op);
      if (auto mma = dyn_cast<MmaOp>(op); mma && canRunAsynchronously(mma, state)) {
        if (state.isCramped)
          finishCarriedBefore(mma);
        mma->setAttr(kAsyncMma, UnitAttr::get(mma.getContext()));
        inFlight.push_back(mma);
      } else if (mma) {
        // Its own wait is for all.
        awaitOldest(inFlight.size(), op->getNextNode());
      }
    }
    return overlaps;
  }

private:
  static bool worksOnTiles(Operation *op) {
    return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
  }

  /// Whether it only reads, and only slots of rings and memory that the loop does not write.
  bool readsOnlyStableMemory(Operation *reader) const {
    auto isStable = [&](const TileAccess &read) {
      return pipeBehind(read.memory) || !holds(loop, [&](Operation *op) {
               return llvm::any_of(accessesOf(op), [&](const TileAccess &access) {
                 return access.writes && mayOverlap(access.memory, read.memory);
               });
             });
    };
    return !reader->hasAttr(TileDialect::kScratch) && llvm::all_of(accessesOf(reader), isStable);
  }

  /// An await that waits for nothing still fixes when its tile is computed. Otherwise that could
  /// be put off, and keep an earlier MMA's registers while this one needs its own.
  void finishCarriedBefore(MmaOp mma) {
    OpBuilder b(mma);
    for (OpOperand &next : loop.getBody()->getTerminator()->getOpOperands())
      if (Operation *op = next.get().getDefiningOp();
          op && op->hasTrait<OpTrait::Elementwise>() && op->getBlock() == mma->getBlock() &&
          op->isBeforeInBlock(mma) && registersOf(next.get().getType()) > kFewRegisters &&
          getElementTypeOrSelf(next.get()).isF32())
        next.set(AwaitOp::create(b, op->getLoc(), next.get(), inFlight.size()));
  }

  bool isInUse(Value pipe) {
    return llvm::any_of(inFlight, [&](MmaOp mma) {
      return pipeBehind(mma.getA()) == pipe || pipeBehind(mma.getB()) == pipe;
    });
  }

  /// How many of the oldest have to be complete.
  size_t neededBy(Operation *op) const {
    // ptxas waits after every instruction of a kernel in which one is in flight across a call.
    if (op->getNumRegions() || op->hasTrait<OpTrait::IsTerminator>() ||
        isa<BarrierOp, PrintOp, AssertOp>(op) ||
        !(isa<TileOp>(op) || isMemoryEffectFree(op) || isa<memref::LoadOp>(op)))
      return inFlight.size();
    // Barriers are placed as if an MMA read its buffers at once. So where that matters, it has to
    // be done before the next op that may get one.
    bool mayGetBarrier = !inFlight.empty() && !readsOnlyStableMemory(op);
    size_t needed = 0;
    for (auto [older, mma] : llvm::enumerate(inFlight))
      if (llvm::is_contained(mma->getUsers(), op) || (mayGetBarrier && !readsOnlyStableMemory(mma)))
        needed = older + 1;
    return needed;
  }

  void awaitOldest(size_t count, Operation *before) {
    OpBuilder b(before);
    for (MmaOp mma : ArrayRef(inFlight).take_front(count)) {
      auto done = AwaitOp::create(b, mma.getLoc(), mma, inFlight.size() - count);
      mma.getResult().replaceAllUsesExcept(done, done);
    }
    inFlight.erase(inFlight.begin(), inFlight.begin() + count);
    llvm::erase_if(heldBack, [&](ReleaseOp release) {
      bool isFree = !isInUse(release.getPipe());
      if (isFree)
        release->moveBefore(before);
      return isFree;
    });
  }

  scf::ForOp loop;
  KernelState &state;
  SmallVector<MmaOp> inFlight;
  SmallVector<ReleaseOp> heldBack;
};

} // namespace

bool waitAtFirstUses(scf::ForOp loop, KernelState &state) { return Waits(loop, state).place(); }

} // namespace heddle::tile
