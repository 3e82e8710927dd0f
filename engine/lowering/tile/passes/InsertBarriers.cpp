// Any thread of a team may touch any element for a tile op. So two accesses that may overlap need a
// barrier between them if one writes and one is a tile op's; among per-thread ops, that is the
// user's business. A barrier goes as far out as it can: before a whole `if` or loop rather than
// inside, where fewer threads may come by.
#include "lowering/tile/passes/TilePass.h"

#include "dialects/Search.h"
#include "dialects/tile/TensorMemory.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct Touch {
  /// Null for scratch.
  Value root, memory;
  /// In the block's workgroup memory. Empty for what tile-pack-buffers did not place.
  int64_t begin = 0, end = 0;
  bool writes = false;
  bool isAtomic = false;
  bool isPerThread = false;
  /// The widest barrier that has been passed since.
  Scope orderedWithin = Scope::Thread;

  bool operator==(const Touch &) const = default;
};

bool overlap(const Touch &a, const Touch &b) {
  return (a.begin < b.end && b.begin < a.end) ||
         (a.root && b.root && mayOverlap(a.memory, b.memory));
}

bool conflict(const Touch &a, const Touch &b) {
  return (a.writes || b.writes) && !(a.isAtomic && b.isAtomic) &&
         !(a.isPerThread && b.isPerThread && (a.root == b.root || !a.end || !b.end)) &&
         overlap(a, b);
}

SmallVector<Touch> touchesOf(Operation *op) {
  auto placed = [](Touch touch, Operation *owner) {
    if (auto offset = owner ? owner->getAttrOfType<IntegerAttr>(TileDialect::kOffset) : nullptr) {
      touch.begin = offset.getInt();
      touch.end = touch.begin + sharedBytesOf(owner);
    }
    return touch;
  };
  auto tileOp = dyn_cast<TileOp>(op);
  auto atomic = dyn_cast<AtomicOp>(op);
  bool onlyAdds = atomic && atomic->use_empty() &&
                  llvm::is_contained({Update::addf, Update::addi}, atomic.getKind());
  SmallVector<Touch> touches;
  for (const TileAccess &access : accessesOf(op))
    touches.push_back(placed({.root = access.root,
                              .memory = access.memory,
                              .writes = access.writes,
                              .isAtomic = onlyAdds || isa<AtomicAddOp, memref::AtomicRMWOp>(op),
                              .isPerThread = !tileOp || tileOp.getScope() == Scope::Thread},
                             access.root.getDefiningOp<AllocOp>()));
  if (op->hasAttr(TileDialect::kScratch))
    touches.push_back(placed({.writes = true}, op));
  return touches;
}

/// What has happened on some way to a place.
struct History {
  /// Since the last barrier of the whole block.
  SmallVector<Touch> unordered;
  /// Of asynchronous copies. They count from each wait that might complete them.
  SmallVector<Touch> inFlight;

  static void add(SmallVector<Touch> &to, ArrayRef<Touch> more) {
    for (const Touch &touch : more)
      if (!llvm::is_contained(to, touch))
        to.push_back(touch);
  }

  void merge(const History &other) {
    add(unordered, other.unordered);
    add(inFlight, other.inFlight);
  }

  void passBarrier(Scope scope) {
    if (scope >= Scope::Cta)
      unordered.clear();
    for (Touch &touch : unordered)
      touch.orderedWithin = std::max(touch.orderedWithin, scope);
  }
};

class BarrierPlacement {
public:
  explicit BarrierPlacement(KernelState &state) : values(state.values) {
    state.kernel.walk([&](Operation *op) {
      if (isa<IssueOp>(op) || isWarpgroupMma(op, state))
        for (const TileAccess &access : accessesOf(op))
          readAsynchronously.insert(access.root);
    });
  }

  void visit(Block &block, History &history) {
    Scope together = convergence(values, &block);
    for (Operation &op : block) {
      if (needsBarrier(&op, history, together)) {
        OpBuilder builder(&op);
        step(BarrierOp::create(builder, op.getLoc(), together), history);
      }
      step(&op, history);
    }
  }

private:
  static bool needsBarrier(Operation *op, const History &history, Scope together) {
    auto conflicts = [&](Operation *inner) {
      for (const Touch &next : touchesOf(inner))
        for (const Touch &earlier : history.unordered)
          if (earlier.orderedWithin < together && conflict(earlier, next))
            return true;
      return false;
    };
    return !history.unordered.empty() && holds(op, conflicts);
  }

  /// A barrier alone does not show ordinary writes to wgmma or tcgen05.
  void fenceBefore(Operation *barrier, const History &history) const {
    auto isUnseen = [&](const Touch &touch) {
      return touch.writes && readAsynchronously.contains(touch.root);
    };
    if (llvm::none_of(history.unordered, isUnseen) ||
        isa_and_nonnull<NVVM::FenceProxyOp>(barrier->getPrevNode()))
      return;
    KernelBuilder builder(barrier->getLoc(), barrier);
    fenceAsyncProxy(builder);
  }

  void step(Operation *op, History &history) {
    if (isa<BarrierOp, gpu::BarrierOp>(op)) {
      fenceBefore(op, history);
      auto barrier = dyn_cast<BarrierOp>(op);
      return history.passBarrier(barrier ? barrier.getScope() : Scope::Cta);
    }
    if (auto wait = dyn_cast<WaitOp>(op)) {
      History::add(history.unordered, history.inFlight);
      if (wait.getPending() == 0)
        history.inFlight.clear();
      return;
    }
    History::add(isAsyncCopy(op) ? history.inFlight : history.unordered, touchesOf(op));

    // A region may not run at all. A loop's second round sees what its first left behind.
    for (int round = isa<LoopLikeOpInterface>(op) ? 2 : 1; round--;) {
      History before = history;
      for (Region &region : op->getRegions())
        for (Block &body : region) {
          History inside = isa<scf::IfOp>(op) ? before : history;
          visit(body, inside);
          history.merge(inside);
        }
      if (history.unordered == before.unordered && history.inFlight == before.inFlight)
        break;
    }
  }

  ValueAnalysis &values;
  DenseSet<Value> readAsynchronously;
};

LogicalResult run(KernelState &state) {
  History history;
  BarrierPlacement(state).visit(state.kernel.front(), history);
  return success();
}

} // namespace

const NamedPass kInsertBarriers("tile-insert-barriers", "Order the memory accesses of tile ops",
                                onEachKernel<run>);

} // namespace heddle::tile
