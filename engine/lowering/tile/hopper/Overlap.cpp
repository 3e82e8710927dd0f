// `await n` returns once all but the n newest MMAs are done.
//
// Delayed waits:    for k:                          for k:
//                     acc = mma(a, b, acc)    =>      acc = mma async; await 1
//                     release slot k                  release slot k - 1
//                                                   await 0; release the last slot
//
// Rotation:         for j:                          p = softmax(mma(q, k[0]))
//                     s = mma(q, k[j])              for j from 1:
//                     p = softmax(s)          =>      s = mma async (q, k[j])
//                     o = mma(p, v[j], o)             o = mma async (p, v[j - 1], o)
//                                                     await 1; next = softmax(s)
//                                                     await 0; p = next
//                                                   o = mma(p, v[last], o)
#include "lowering/tile/hopper/Overlap.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/tile/Hopper.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/hopper/Hardware.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Which of the loop's values an MMA's result becomes, if that is its only use.
std::optional<unsigned> yieldedAs(MmaOp mma, scf::ForOp loop) {
  if (!mma->hasOneUse() || *mma->user_begin() != loop.getBody()->getTerminator())
    return std::nullopt;
  return mma->use_begin()->getOperandNumber();
}

/// Whether ops of the loop can change places without any of them seeing other memory.
bool writesNothing(scf::ForOp loop) {
  return !holds(loop, [](Operation *op) {
    return isa<BarrierOp>(op) || llvm::any_of(accessesOf(op), std::mem_fn(&TileAccess::writes));
  });
}

void makeAsync(Operation *mma) { mma->setAttr(kAsyncMma, UnitAttr::get(mma->getContext())); }

class Rotation {
public:
  Rotation(scf::ForOp loop, MmaOp first, MmaOp last, unsigned position)
      : loop(loop), first(first), last(last), position(position), b(loop.getLoc(), loop) {}

  /// Sorts the body into the last MMA with its slots, what has to wait for it, and the rest.
  bool divide() {
    Block *body = loop.getBody();
    for (Value operand : {last.getA(), last.getB()})
      if (auto slot = operand.getDefiningOp<SlotOp>(); slot && slot->getBlock() == body) {
        auto acquire = slot.getIndex().getDefiningOp<AcquireOp>();
        if (!acquire || !acquire->hasOneUse() || !slot->hasOneUse())
          return false;
        moved.insert_range(ArrayRef<Operation *>{acquire, slot});
        for (ReleaseOp release : body->getOps<ReleaseOp>())
          if (release.getPipe() == acquire.getPipe())
            releases.push_back(release);
      } else if (isa<MemRefType>(operand.getType()) && !loop.isDefinedOutsideOfLoop(operand)) {
        return false;
      }
    moved.insert(last);
    for (Value operand : last->getOperands())
      if (isa<TensorType>(operand.getType()))
        carried.push_back(operand);

    // Narrowing the next A waits too: it can then have the registers of the one in flight.
    for (Operation *op = last.getA().getDefiningOp();
         isa_and_nonnull<ConvertLayoutOp, arith::TruncFOp>(op) && op->getBlock() == body;
         op = op->getOperand(0).getDefiningOp())
      late.insert(op);
    Value acc = loop.getRegionIterArg(position);
    for (Operation &op : body->without_terminator()) {
      bool waits = late.contains(&op), readsMemory = false;
      op.walk([&](Operation *inner) {
        for (Value operand : inner->getOperands()) {
          waits |= operand == acc || late.contains(operand.getDefiningOp());
          readsMemory |= isa<MemRefType>(operand.getType());
        }
      });
      if (!waits || moved.contains(&op))
        continue;
      if (readsMemory || &op == first)
        return false;
      late.insert(&op);
    }
    return true;
  }

  void run(function_ref<void(KernelBuilder &, function_ref<void()>)> issue) {
    auto rotated =
        scf::IfOp::create(b, loop.getResultTypes(), runsAtAll(b, loop), /*withElseRegion=*/true);
    b.setInsertionPointToStart(rotated.elseBlock());
    scf::YieldOp::create(b, loop.getInitArgs());

    b.setInsertionPointToStart(rotated.thenBlock());
    IRMapping opening = enter(loop.getLowerBound(), loop.getInitArgs());
    for (Operation &op : loop.getBody()->without_terminator())
      if (stays(&op))
        b.clone(op, opening);
    Value second = arith::AddIOp::create(b, loop.getLowerBound(), loop.getStep());
    auto steady =
        scf::ForOp::create(b, second, loop.getUpperBound(), loop.getStep(), leave(opening));
    steady.setUnsignedCmp(loop.getUnsignedCmp());
    steady->setDiscardableAttrs(loop->getDiscardableAttrDictionary());

    b.setInsertionPointToStart(steady.getBody());
    buildSteadyState(steady, issue);

    b.setInsertionPointAfter(steady);
    Value acc = startLast(steady.getResults());
    release();
    scf::YieldOp::create(b, loopValues(steady.getResults(), acc));
    loop.replaceAllUsesWith(rotated);
    loop.erase();
  }

private:
  bool stays(Operation *op) const {
    return !moved.contains(op) && !llvm::is_contained(releases, op);
  }

  IRMapping enter(Value iteration, ValueRange values) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), iteration);
    mapping.map(loop.getRegionIterArgs(), values);
    return mapping;
  }

  /// The new loop carries the old one's values but the accumulator, and then the last MMA's
  /// operands.
  SmallVector<Value> leave(const IRMapping &mapping) {
    SmallVector<Value> values(loop.getYieldedValues());
    values.erase(values.begin() + position);
    values.append(carried);
    return llvm::map_to_vector(values, [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  SmallVector<Value> loopValues(ValueRange state, Value acc) const {
    SmallVector<Value> values(state.drop_back(carried.size()));
    values.insert(values.begin() + position, acc);
    return values;
  }

  Value startLast(ValueRange state) {
    IRMapping mapping;
    mapping.map(carried, state.take_back(carried.size()));
    for (Operation &op : *loop.getBody())
      if (moved.contains(&op))
        b.clone(op, mapping);
    return mapping.lookup(last.getResult());
  }

  void release() {
    for (Operation *op : releases)
      b.clone(*op);
  }

  void buildSteadyState(scf::ForOp steady,
                        function_ref<void(KernelBuilder &, function_ref<void()>)> issue) {
    ValueRange state = steady.getRegionIterArgs();
    // Nothing uses the accumulator before it is mapped again, below.
    IRMapping mapping = enter(steady.getInductionVar(), loopValues(state, state.back()));
    Value acc;
    for (Operation &op : loop.getBody()->without_terminator()) {
      if (&op == first) {
        issue(b, [&] {
          makeAsync(b.clone(op, mapping));
          acc = startLast(state);
          makeAsync(acc.getDefiningOp());
        });
        mapping.map(first.getResult(),
                    AwaitOp::create(b, first.getLoc(), mapping.lookup(first.getResult()), 1));
      } else if (stays(&op) && !late.contains(&op)) {
        b.clone(op, mapping);
      }
    }
    mapping.map(loop.getRegionIterArg(position), AwaitOp::create(b, last.getLoc(), acc, 0));
    release();
    for (Operation &op : loop.getBody()->without_terminator())
      if (late.contains(&op))
        b.clone(op, mapping);
    scf::YieldOp::create(b, leave(mapping));
  }

  scf::ForOp loop;
  MmaOp first, last;
  unsigned position;
  KernelBuilder b;
  DenseSet<Operation *> moved, late;
  SmallVector<Operation *> releases;
  SmallVector<Value> carried;
};

} // namespace

bool delayWaits(scf::ForOp loop, KernelState &state) {
  Block *body = loop.getBody();
  auto mmas = llvm::to_vector(body->getOps<MmaOp>());
  // Several MMAs may add to one accumulator in turn, if they take the same instruction.
  auto onlyAccumulates = [&](MmaOp mma) {
    MmaOp first = mma;
    while (auto earlier = first.getAccumulator().getDefiningOp<MmaOp>()) {
      if (earlier->getBlock() != body || earlier.getIntrinsic() != mma.getIntrinsic() ||
          earlier.getTransposeB() != mma.getTransposeB() ||
          earlier.getB().getType() != mma.getB().getType() ||
          earlier.getA().getType() != mma.getA().getType())
        return false;
      first = earlier;
    }
    auto next = mma->hasOneUse() ? dyn_cast<MmaOp>(*mma->user_begin()) : nullptr;
    std::optional<unsigned> position = yieldedAs(mma, loop);
    bool isPassedOn = position ? first.getAccumulator() == loop.getRegionIterArg(*position)
                               : next && next.getAccumulator() == mma.getResult();
    return isPassedOn && mma.getAccumulator().hasOneUse() &&
           isa<MemRefType>(mma.getA().getType()) && canRunAsynchronously(mma, state);
  };
  int nested = 0;
  loop.walk([&](MmaOp) { ++nested; });
  if (mmas.empty() || nested != mmas.size() || !llvm::all_of(mmas, onlyAccumulates) ||
      !writesNothing(loop))
    return false;

  KernelBuilder b(loop.getLoc(), body->getTerminator());
  loop->setAttr(kAccumulatorsInFlight, b.getUnitAttr());
  for (MmaOp mma : mmas) {
    makeAsync(mma);
    if (!yieldedAs(mma, loop))
      continue;
    unsigned position = *yieldedAs(mma, loop);
    body->getTerminator()->setOperand(position, AwaitOp::create(b, mma.getLoc(), mma, mmas.size()));
    KernelBuilder after(mma.getLoc(), loop->getNextNode());
    auto done = AwaitOp::create(after, loop.getResult(position), 0);
    loop.getResult(position).replaceAllUsesExcept(done, done);
  }
  auto releases = llvm::to_vector(body->getOps<ReleaseOp>());
  auto releaseAll = [&] {
    for (ReleaseOp release : releases)
      b.clone(*release);
  };
  b.when(arith::CmpIOp::create(b, arith::CmpIPredicate::ne, loop.getInductionVar(),
                               loop.getLowerBound()),
         releaseAll);
  b.setInsertionPointAfter(loop->getNextNode());
  b.when(runsAtAll(b, loop), releaseAll);
  for (ReleaseOp release : releases)
    release.erase();
  return true;
}

bool rotateLastMma(scf::ForOp loop, KernelState &state,
                   function_ref<void(KernelBuilder &, function_ref<void()>)> issue) {
  SmallVector<MmaOp> mmas;
  loop.walk([&](MmaOp mma) { mmas.push_back(mma); });
  auto suits = [&](MmaOp mma) {
    return mma->getParentOp() == loop && canRunAsynchronously(mma, state);
  };
  if (mmas.size() != 2 || !llvm::all_of(mmas, suits) || !writesNothing(loop))
    return false;
  std::optional<unsigned> position = yieldedAs(mmas.back(), loop);
  if (!position)
    return false;
  // The accumulator would be needed a whole iteration before it is ready.
  if (llvm::is_contained(loop.getYieldedValues(), loop.getRegionIterArg(*position)))
    return false;
  Rotation rotation(loop, mmas.front(), mmas.back(), *position);
  if (!rotation.divide())
    return false;
  rotation.run(issue);
  return true;
}

void remarkOnWaits(scf::ForOp loop, KernelState &state) {
  SmallVector<MmaOp> mmas;
  loop.walk([&](MmaOp mma) { mmas.push_back(mma); });
  // The others have their own remark, or have to wait for their partial sums.
  if (mmas.empty() ||
      !llvm::all_of(mmas, [&](MmaOp mma) { return canRunAsynchronously(mma, state); }))
    return;
  InFlightDiagnostic remark = emitRemark(mmas.front().getLoc(), Code::Pipelining);
  remark << "each MMA of this loop is waited for at once: ";
  if (llvm::any_of(mmas, [&](MmaOp mma) { return mma->getParentOp() != loop; }))
    remark << "one is under a condition, or in an inner loop";
  else if (!writesNothing(loop))
    remark << "the loop also writes memory, and has no other work between an MMA and its use";
  else
    remark << "a result is used in its own iteration, or A is in registers";
}

} // namespace heddle::tile
