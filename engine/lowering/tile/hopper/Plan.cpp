// For a matmul with 128x256 tiles of C,
//
//     scf.for %k ... { copy A[%i, %k] to %a; copy B[%k, %j] to %b; mma %a, %b } {tile.stages = 4}
//     store C[%i, %j]
//
// the two copies have the same first and last reader, so they are one group with a ring of four
// slots. The producer repeats the loop and the ops that compute %i and %j. The copy of B does not
// depend on the block id behind %i, and is the larger one: so neighbours along that axis pair up,
// and each fetches half of it for both. The store goes through TMA, if room is left for its
// staging.
#include "lowering/tile/hopper/Plan.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/blackwell/Tcgen05Plan.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/hopper/MappedView.h"
#include "strings/Text.h"
#include "support/Invariant.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kMostConsumers = 512, kRoomForPipes = 1024;
/// The producer's warpgroup has three more warps.
constexpr size_t kMostIssuers = 3;

bool usesBlockId(const Slice &slice, std::optional<int> axis = std::nullopt) {
  return llvm::any_of(slice, [&](Operation *op) {
    auto id = dyn_cast<gpu::BlockIdOp>(op);
    return id && (!axis || int(id.getDimension()) == axis);
  });
}

/// How many of the accesses may touch the memory.
int64_t overlaps(ArrayRef<Value> accesses, Value memory) {
  return llvm::count_if(accesses, [&](Value other) { return mayOverlap(memory, other); });
}

SmallVector<Value> coordinatesOf(CopyOp copy) {
  return MappedView::of(copy.getSource())->coordinatesOf(copy.getSourceIndices());
}

/// The values that become one that an scf.for or an scf.while carries. Empty for any other.
SmallVector<Value> sourcesOf(Value value) {
  auto carried = dyn_cast<BlockArgument>(value);
  Operation *owner = carried ? carried.getOwner()->getParentOp() : nullptr;
  if (auto loop = dyn_cast_if_present<scf::ForOp>(owner); loop && value != loop.getInductionVar())
    return {loop.getTiedLoopInit(carried)->get(), loop.getTiedLoopYieldedValue(carried)->get()};
  auto loop = dyn_cast_if_present<scf::WhileOp>(owner);
  if (!loop)
    return {};
  unsigned position = carried.getArgNumber();
  if (carried.getOwner() == loop.getAfterBody())
    return {loop.getConditionOp().getArgs()[position]};
  return {loop.getInits()[position], loop.getYieldOp().getOperand(position)};
}

class Planner {
public:
  explicit Planner(KernelState &state) : state(state), kernel(state.kernel) {
    assumeDisjointArguments(kernel);
    kernel.walk([&](Operation *op) {
      for (const TileAccess &access : accessesOf(op))
        (access.writes ? writes : reads).push_back(access.memory);
    });
  }

  std::optional<SpecializationPlan> run() {
    if (!checkKernel() || !findLoopCopies() || !checkRegisters())
      return std::nullopt;
    for (CopyOp copy : kernel.front().getOps<CopyOp>())
      if (isRefill(copy) && !obstacle(copy))
        add(copy, /*slots=*/2, /*isInLoop=*/false);
    findStores();
    if (!fitIntoMemory())
      return std::nullopt;
    deepenStore();
    delegateMmas();
    compareBlocks();
    choosePairs();
    HEDDLE_ASSERT(plan.pairedAxis.has_value() != plan.multicast.empty(), "a pair shares nothing");
    return std::move(plan);
  }

private:
  bool refuse(Operation *op, const Twine &reason) {
    emitRemark(op->getLoc(), Code::Pipelining) << "the kernel does not use TMA: " << reason;
    return false;
  }

  bool checkKernel() {
    const Extent3 &block = state.blockSize;
    if (block[1] * block[2] != 1 || block[0] % kWarpgroup || block[0] > kMostConsumers)
      return refuse(kernel, "its block is not one to four warpgroups along x");
    auto check = [&](Operation *op) {
      // Ops that still work, or are rewritten to, once a producer warp has joined the block.
      bool isKnown = isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
                         gpu::LaneIdOp, gpu::SubgroupIdOp, gpu::SubgroupSizeOp, gpu::BarrierOp,
                         gpu::ShuffleOp, gpu::SubgroupReduceOp, gpu::ReturnOp, gpu::GPUFuncOp>(op);
      bool needsCare =
          isa<SymbolUserOpInterface, CommitOp, WaitOp>(op) ||
          llvm::is_contained({"gpu", "nvgpu", "nvvm", "llvm"}, op->getName().getDialectNamespace());
      auto tileOp = dyn_cast<TileOp>(op);
      if ((isKnown || !needsCare) && !(tileOp && tileOp.getScope() == Scope::Cluster))
        return WalkResult::advance();
      refuse(op, "it holds this " + op->getName().getStringRef());
      return WalkResult::interrupt();
    };
    return !kernel.walk(check).wasInterrupted();
  }

  /// Without setmaxnreg, the producer's warpgroup keeps as many as each of the others.
  bool checkRegisters() {
    constexpr int64_t kBesideTiles = 32;
    int64_t each = state.target.registersPerSm / (state.blockSize[0] + kWarpgroup) / 8 * 8;
    auto check = [&](MmaOp mma) {
      auto loop = mma->getParentOfType<scf::ForOp>();
      int64_t needed = kBesideTiles;
      for (Type carried : loop ? TypeRange(loop.getResultTypes()) : TypeRange())
        needed += registersOf(carried);
      if (matchPattern(mma.getAccumulator(), m_Constant()))
        needed += registersOf(mma.getType());
      needed += registersOf(mma.getA().getType()) + registersOf(mma.getB().getType());
      // There mma.sync widens fp8 in registers.
      if (getElementTypeOrSelf(mma.getA()).isFloat(8) && state.target.generation < 120)
        needed += kBesideTiles;
      return needed <= each || refuse(mma, concat("beside a producer, a thread has ", each,
                                                  " registers, and this needs about ", needed))
                 ? WalkResult::advance()
                 : WalkResult::interrupt();
    };
    return state.target.features.setmaxnreg || !kernel.walk(check).wasInterrupted();
  }

  bool findLoopCopies() {
    auto take = [&](scf::ForOp loop) {
      if (stagesOf(loop) > 1)
        for (auto [op, buffer] : findEarlyCopies(loop, /*explain=*/false).copies) {
          auto copy = dyn_cast<CopyOp>(op);
          if (const char *reason = copy ? obstacle(copy) : "it cannot gather, so cp.async does") {
            refuse(op, reason);
            return WalkResult::interrupt();
          }
          add(copy, stagesOf(loop), /*isInLoop=*/true);
        }
      return WalkResult::advance();
    };
    return !kernel.walk(take).wasInterrupted() && !plan.groups.empty();
  }

  bool isRefill(CopyOp copy) const {
    auto buffer = copy.getTarget().getDefiningOp<AllocOp>();
    auto comesLater = [&](Operation *user) {
      return !isa<SlotOp>(user) &&
             !kernel->getRegion(0).front().findAncestorOpInBlock(*user)->isBeforeInBlock(copy);
    };
    return buffer && copy.getTargetIndices().empty() && copy.getScope() == Scope::Cta &&
           isPrivateToTiles(buffer) && llvm::all_of(buffer->getUsers(), comesLater);
  }

  bool isWholeRow(OpFoldResult offset, int64_t unit) {
    auto value = dyn_cast<Value>(offset);
    return value
               ? state.values.rangeOf(value).low >= 0 && state.values.multipleOf(value) % unit == 0
               : *getConstantIntValue(offset) % unit == 0;
  }

  const char *obstacleToMap(TypedValue<MemRefType> memory, ValueRange indices) {
    const char *reason = nullptr;
    std::optional<MappedView> view = MappedView::of(memory, &reason);
    if (!view)
      return reason;
    if (view->shape && !view->fixed.empty() && !isWholeRow(view->fixed[0], view->fixedUnit))
      return "the offset of its view is not known to be a multiple of 16 bytes, from 0 up";
    int64_t bytes = elementBytes(memory.getType().getElementType());
    return indices.empty() || state.values.multipleOf(indices.back()) * bytes % 16 == 0
               ? nullptr
               : "this copy is not known to start on 16 bytes";
  }

  const char *obstacle(CopyOp copy) {
    if (copy->hasAttr(TileDialect::kVariant))
      return "a variant is forced on this copy";
    if (!boxOfBuffer(copy.getTarget()))
      return "this tile is not made of boxes: plain or swizzled, in multiples of 128 bytes, with "
             "sides of at most 256";
    if (const char *reason = obstacleToMap(copy.getSource(), copy.getSourceIndices()))
      return reason;
    if (overlaps(writes, copy.getSource()) || overlaps(writes, copy.getTarget()) > 1)
      return "something else writes to the source or the target of this copy";
    Slice slice;
    if (!gather(coordinatesOf(copy), slice) || !gatherControl(copy, slice))
      return "one thread cannot work out ahead where this copy reads, or how often";
    return nullptr;
  }

  /// The ops that the producer, one thread, has to repeat in order to know the values. What loops
  /// have to carry for that goes into `kept`.
  bool gather(ValueRange values, Slice &slice, DenseSet<Value> *kept = nullptr) {
    DenseSet<Value> own, &carried = kept ? *kept : own;
    SmallVector<Value> pending(values);
    auto isAvailable = [&](Value value) {
      SmallVector<Value> sources = sourcesOf(value);
      if (!sources.empty() && carried.insert(value).second)
        pending.append(sources);
      return !sources.empty() || scf::getForInductionVarOwner(value) ||
             llvm::is_contained(kernel.front().getArguments(), value);
    };
    auto isForOneThread = [&](Operation *op) {
      return isRepeatable(op, writes) &&
             !isa<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::SubgroupIdOp>(op);
    };
    while (!pending.empty())
      if (Value next = pending.pop_back_val();
          !gatherSlice(next, slice, isAvailable, isForOneThread))
        return false;
    return true;
  }

  bool gatherControl(Operation *op, Slice &slice, DenseSet<Value> *kept = nullptr) {
    for (op = op->getParentOp(); op != kernel; op = op->getParentOp()) {
      slice.insert(op);
      auto open = dyn_cast<scf::WhileOp>(op);
      Operation *decider = open ? open.getConditionOp() : op;
      if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op) ||
          !gather(decider->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1), slice, kept))
        return false;
    }
    return true;
  }

  static bool haveSameReaders(const CopyGroup &a, const CopyGroup &b) {
    return a.firstReader == b.firstReader && a.lastReader == b.lastReader;
  }

  /// Each pipe costs registers and waits, which a cramped loop of many MMAs cannot afford.
  bool shouldShare(const CopyGroup &a, const CopyGroup &b) const {
    Block *body = a.firstReader->getBlock();
    return state.isCramped && state.target.features.wgmma && a.isInLoop && b.isInLoop &&
           body == b.firstReader->getBlock() && a.onlyWgmmaReads == b.onlyWgmmaReads &&
           llvm::range_size(body->getOps<MmaOp>()) > 2;
  }

  void add(CopyOp copy, int64_t slots, bool isInLoop) {
    CopyGroup group{{copy}, nullptr, nullptr, slots, isInLoop};
    for (Operation *user : copy.getTarget().getUsers()) {
      if (user == copy)
        continue;
      Operation *step = copy->getBlock()->findAncestorOpInBlock(*user);
      if (!group.firstReader || step->isBeforeInBlock(group.firstReader))
        group.firstReader = step;
      if (!group.lastReader || group.lastReader->isBeforeInBlock(step))
        group.lastReader = step;
      group.onlyWgmmaReads &= isWarpgroupMma(user, state);
    }
    if (!group.firstReader)
      return;
    gather(coordinatesOf(copy), plan.producer.ops, &plan.producer.carried);
    gatherControl(copy, plan.producer.ops, &plan.producer.carried);

    // Only neighbours, so that the producer keeps the program's order.
    CopyGroup *previous = plan.groups.empty() ? nullptr : &plan.groups.back();
    if (!previous || !(haveSameReaders(*previous, group) || shouldShare(*previous, group)))
      return plan.groups.push_back(group);
    if (group.firstReader->isBeforeInBlock(previous->firstReader))
      previous->firstReader = group.firstReader;
    if (previous->lastReader->isBeforeInBlock(group.lastReader))
      previous->lastReader = group.lastReader;
    previous->copies.push_back(copy);
    previous->onlyWgmmaReads &= group.onlyWgmmaReads;
  }

  /// With a warp for each, one MMA can run ahead while another waits for the team.
  void delegateMmas() {
    auto isFetched = [&](Value operand) {
      return isa<TensorType>(operand.getType()) ||
             llvm::any_of(plan.groups, [&](const CopyGroup &group) {
               return llvm::any_of(group.copies,
                                   [&](CopyOp copy) { return copy.getTarget() == operand; });
             });
    };
    size_t count = 0;
    kernel.walk([&](MmaOp mma) {
      if (Slice control; !usesTcgen05(mma, state) || !isFetched(mma.getA()) ||
                         !isFetched(mma.getB()) || !gatherControl(mma, control))
        return;
      if (count < kMostIssuers)
        plan.issuers.emplace_back();
      Role &issuer = plan.issuers[count++ % kMostIssuers];
      issuer.mmas.push_back(mma);
      gatherControl(mma, issuer.ops, &issuer.carried);
    });
  }

  /// TMA's writes land in any order. So in a loop it can only add.
  void findStores() {
    // A release would not wait for them.
    if (holds(kernel, [](Operation *op) {
          auto order = op->getAttrOfType<StringAttr>("order");
          return isa<AtomicOp, AtomicCasOp>(op) && order && order != "relaxed";
        }))
      return;
    for (StoreOp store : kernel.front().getOps<StoreOp>())
      if (suitsTma(TileWrite(store)))
        plan.stores.emplace_back(store);
    kernel.walk([&](AtomicAddOp sum) {
      Type element = getElementTypeOrSelf(sum.getValue());
      if (!element.isInteger(16) && suitsTma(TileWrite(sum)))
        plan.stores.emplace_back(sum);
    });
  }

  bool suitsTma(const TileWrite &store) {
    RankedTensorType type = store.value.getType();
    return cast<TileOp>(store.op).getScope() == Scope::Cta &&
           !store.op->hasAttr(TileDialect::kVariant) &&
           !obstacleToMap(store.target, store.indices) && overlaps(writes, store.target) == 1 &&
           !overlaps(reads, store.target) && !isPadded(type) &&
           boxOfWarp(*layoutOf(type), type.getElementType()) &&
           // Unlike a load, a store may not start outside.
           llvm::all_of(store.indices,
                        [&](Value index) { return state.values.rangeOf(index).low >= 0; });
  }

  int64_t bytesNeeded() const {
    DenseMap<Operation *, int64_t> fed;
    int64_t bytes = kRoomForPipes;
    for (const CopyGroup &group : plan.groups)
      for (CopyOp copy : group.copies) {
        auto buffer = copy.getTarget().getDefiningOp<AllocOp>();
        bytes += llvm::alignTo(group.slots * bytesOf(buffer), 1024);
        fed[buffer] = 0;
      }
    for (const TileWrite &store : plan.stores) {
      MemRefType staging = stagingType(store, state.values.teamSize(Scope::Cta) / 32);
      bytes += staging.getNumElements() * elementBytes(staging.getElementType());
    }
    return bytes + llvm::alignTo(packBuffers(kernel, state.values, fed).bytes, 1024);
  }

  bool fits() const { return bytesNeeded() <= sharedBytesAvailable(kernel, state.target); }

  void shrink(bool isInLoop, int64_t least) {
    for (int64_t most = 16; most >= least && !fits(); --most)
      for (CopyGroup &group : plan.groups)
        if (group.isInLoop == isInLoop)
          group.slots = std::min(group.slots, most);
  }

  /// Gives up what matters least first.
  bool fitIntoMemory() {
    shrink(/*isInLoop=*/false, 1);
    shrink(/*isInLoop=*/true, 3);
    // Those in loops come last.
    while (!fits() && !plan.stores.empty())
      plan.stores.erase(plan.stores.begin());
    shrink(/*isInLoop=*/true, 2);
    return fits() || refuse(kernel, "two stages do not fit in workgroup memory");
  }

  /// After a short loop the store takes most of the time, so all of it should be under way while
  /// the next block multiplies.
  void deepenStore() {
    constexpr int64_t kShort = 8;
    auto isShort = [](const CopyGroup &group) {
      auto loop = dyn_cast<scf::ForOp>(group.firstReader->getParentOp());
      std::optional<APInt> trips = loop ? loop.getStaticTripCount() : std::nullopt;
      return trips && trips->ule(kShort);
    };
    if (plan.stores.size() != 1 || !llvm::all_of(plan.groups, isShort))
      return;
    SpecializationPlan before = plan;
    RankedTensorType tile = plan.stores[0].value.getType();
    int64_t boxes = layoutOf(tile)->size(Axis::Register) /
                    boxOfWarp(*layoutOf(tile), tile.getElementType())->size(Axis::Register);
    plan.stores[0].depth = std::max<int64_t>(boxes, 2);
    shrink(/*isInLoop=*/true, 3);
    if (!fits())
      plan = before;
  }

  /// Whether an index depends on both the block and a loop counter, as a sliding window's does.
  bool slides(Value index) {
    Slice slice;
    gather(index, slice);
    auto usesCounter = [](Operation *op) {
      return llvm::any_of(op->getOperands(), scf::getForInductionVarOwner);
    };
    return usesBlockId(slice) && llvm::any_of(slice, usesCounter);
  }

  void compareBlocks() {
    for (const CopyGroup &group : plan.groups)
      for (CopyOp copy : group.copies) {
        Slice slice;
        gatherControl(copy, slice);
        for (int axis : llvm::seq(3))
          if (usesBlockId(slice, axis))
            plan.unevenAxis = std::min(plan.unevenAxis.value_or(axis), axis);
        Slice origin;
        gather(coordinatesOf(copy), origin);
        plan.alikeAlong[copy] = llvm::filter_to_vector<3>(
            llvm::seq(3), [&](int axis) { return !usesBlockId(origin, axis); });
        if (llvm::any_of(coordinatesOf(copy), [&](Value index) { return slides(index); }))
          plan.overlapping.insert(copy);
      }
  }

  void choosePairs() {
    // A pair moves in step, so it would always wait for the slower block.
    if (plan.unevenAxis || !multicastsQuickly(state.target))
      return;
    int64_t mostBytes = 0;
    for (int axis : {0, 1}) {
      DenseSet<Operation *> alike;
      int64_t bytes = 0;
      for (const CopyGroup &group : plan.groups)
        for (CopyOp copy : group.copies)
          if (group.isInLoop && llvm::is_contained(plan.alikeAlong.at(copy), axis) &&
              slabWidthOf(copy.getTarget()) && copy.getTileShape()[0] % 16 == 0) {
            alike.insert(copy);
            bytes += bytesOf(copy.getTarget().getDefiningOp<AllocOp>());
          }
      if (bytes > mostBytes) {
        mostBytes = bytes;
        plan.pairedAxis = axis;
        plan.multicast = alike;
      }
    }
  }

  KernelState &state;
  gpu::GPUFuncOp kernel;
  SmallVector<Value> reads, writes;
  SpecializationPlan plan;
};

} // namespace

SmallVector<Operation *> CopyGroup::readers() const {
  SmallVector<Operation *> all;
  for (CopyOp copy : copies)
    llvm::copy_if(copy.getTarget().getUsers(), std::back_inserter(all),
                  [&](Operation *user) { return user != copy; });
  return all;
}

bool CopyGroup::isReadBy(const Role &issuer) const {
  return llvm::any_of(issuer.mmas, [&](MmaOp mma) { return llvm::is_contained(readers(), mma); });
}

void SpecializationPlan::repeatInAllRoles(Operation *op) {
  producer.ops.insert(op);
  for (Role &issuer : issuers)
    issuer.ops.insert(op);
}

SmallVector<MmaOp> SpecializationPlan::delegatedMmas() const {
  SmallVector<MmaOp> all;
  for (const Role &issuer : issuers)
    all.append(issuer.mmas);
  return all;
}

bool SpecializationPlan::isReadByTeam(const CopyGroup &group) const {
  return llvm::any_of(group.readers(), [&](Operation *reader) {
    return !llvm::is_contained(delegatedMmas(), reader);
  });
}

Box SpecializationPlan::boxOf(CopyOp copy) const {
  Box box = *boxOfBuffer(copy.getTarget());
  // A multicast tile needs an even number of boxes.
  if (multicast.contains(copy) && copy.getTileShape()[1] / box.shape[1] % 2)
    box.shape[0] /= 2;
  return box;
}

std::optional<SpecializationPlan> planSpecialization(KernelState &state) {
  return Planner(state).run();
}

MemRefType stagingType(const TileWrite &store, int64_t warps) {
  RankedTensorType tile = store.value.getType();
  Shape box = boxOfWarp(*layoutOf(tile), tile.getElementType())->shape();
  return MemRefType::get(
      {store.depth * warps * box[0], box[1]}, tile.getElementType(), AffineMap(),
      gpu::AddressSpaceAttr::get(tile.getContext(), gpu::AddressSpace::Workgroup));
}

} // namespace heddle::tile
