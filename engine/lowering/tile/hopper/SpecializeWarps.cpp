// Gives a kernel whose staged loop feeds products a faster copy. In the copy, one extra warp
// fetches with TMA, as far ahead as there are slots, and the block's own threads only compute:
//
//     producer, for each block of the grid:      consumers, for each block of the grid:
//       for k: reserve a slot; tma_load            for k: acquire the slot; mma; release it
//                                                  tma_store
//
// The kernel itself stays, for arguments that TMA cannot address.
#include "dialects/tile/Hopper.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/hopper/Overlap.h"
#include "lowering/tile/hopper/Persistent.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kWarpgroup = 128;

struct RegisterBudget {
  int producer, consumer;
};
/// By the number of consumer warpgroups. Together they take no more than the block starts with.
/// A single one has all the registers that a thread can address anyway.
constexpr RegisterBudget kBudgets[] = {{}, {}, {24, 240}, {32, 160}, {24, 112}};

/// ptxas would unroll them too, but only LLVM then folds their addresses into a few.
void unrollShortLoopsIn(scf::ForOp staged) {
  constexpr int64_t kMostTrips = 8;
  MLIRContext *context = staged.getContext();
  auto fully =
      LLVM::LoopUnrollAttr::get(context, {}, {}, {}, BoolAttr::get(context, true), {}, {}, {});
  staged.getBody()->walk([&](scf::ForOp loop) {
    if (std::optional<APInt> trips = loop.getStaticTripCount(); trips && trips->ule(kMostTrips))
      loop->setAttr("loop_annotation",
                    LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, fully, {}, {}, {}, {}, {},
                                                  {}, {}, {}, {}, {}, {}));
  });
}

class Specializer {
public:
  Specializer(KernelState &state, SpecializationPlan plan)
      : state(state), kernel(state.kernel), plan(std::move(plan)),
        consumers(state.threads.teamSize(Scope::Cta)), b(kernel.getLoc(), kernel.getContext()) {}

  void run() {
    grid = makePersistent(kernel, plan);
    blocks = grid.loop;
    confineToConsumers();
    b.setInsertionPoint(blocks);
    thread = b.index(gpu::ThreadIdOp::create(b, gpu::Dimension::x));
    warpNumber = uniformWarp(b, b.value(thread));
    warp = b.index(warpNumber);
    declarePipes();
    for (StoreOp store : plan.stores)
      storeWithTma(store);

    b.setInsertionPoint(blocks);
    b.when(b.equal(thread, 0), [&] { openPipes(); });
    gpu::BarrierOp::create(b);
    meetPartner();
    auto roles = scf::IfOp::create(b, b.less(warp, consumers / 32), /*withElseRegion=*/true);

    b.setInsertionPointToStart(roles.elseBlock());
    buildProducer();
    blocks->moveBefore(roles.thenYield());
    buildConsumers();
    describeKernel();
  }

private:
  void confineToConsumers() {
    bool sharesByHand = kernel.getNumWorkgroupAttributions() > 0;
    blocks.walk([&](Operation *op) {
      b.setInsertionPoint(op);
      if (auto buffer = dyn_cast<AllocOp>(op))
        sharesByHand |= !isPrivateToTiles(buffer);
      if (auto size = dyn_cast<gpu::BlockDimOp>(op)) {
        Value known = b.value(state.threads.blockSize()[int(size.getDimension())]);
        plan.producerOps.insert(known.getDefiningOp());
        size.replaceAllUsesWith(known);
      } else if (isa<gpu::BarrierOp>(op)) {
        BarrierOp::create(b, op->getLoc(), Scope::Cta);
        op->erase();
      }
    });
    // What used to be another block's memory is now this one's again.
    b.setInsertionPoint(blocks.getBody()->getTerminator());
    if (sharesByHand)
      BarrierOp::create(b, Scope::Cta);
  }

  Value tensorMap(Value memory, const Box &box) {
    std::vector<int64_t> spec{cast<BlockArgument>(memory).getArgNumber(), box.swizzleBytes};
    llvm::append_range(spec, box.shape);
    Value &map = maps[spec];
    if (!map) {
      Type bytes = LLVM::LLVMArrayType::get(b.getI8Type(), 128);
      map = appendArgument(kernel, b.getType<LLVM::LLVMPointerType>(),
                           b.getDictionaryAttr({{tensorMapAttr, b.getDenseI64ArrayAttr(spec)},
                                                {"llvm.byval", TypeAttr::get(bytes)},
                                                {"llvm.align", b.getI64IntegerAttr(64)}}));
    }
    return map;
  }

  Box boxOf(CopyOp copy) const {
    Box box = *boxOfBuffer(copy.getTarget());
    // A multicast tile needs an even number of boxes.
    if (plan.multicast.contains(copy) && copy.getTileShape()[1] / box.shape[1] % 2)
      box.shape[0] /= 2;
    return box;
  }

  Value mapOf(CopyOp copy) { return tensorMap(copy.getSource(), boxOf(copy)); }

  SmallVector<Value> originOf(TypedValue<MemRefType> memory, ValueRange indices) {
    return indices.empty() ? b.values(Indices(memory.getType().getRank()))
                           : SmallVector<Value>(indices);
  }

  bool isMulticast(const Feed &feed) const {
    return llvm::any_of(feed.copies, [&](CopyOp copy) { return plan.multicast.contains(copy); });
  }

  static int64_t threadsPerArrival(const Feed &feed) {
    return feed.onlyWgmmaReads ? kWarpgroup : 32;
  }

  void declarePipes() {
    auto space = b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
    for (const Feed &feed : plan.feeds) {
      Shape shape{2, feed.slots};
      pipes[&feed] = AllocOp::create(b, feed.copies.front()->getLoc(),
                                     MemRefType::get(shape, b.getI64Type(), AffineMap(), space),
                                     b.getAttr<LayoutAttr>(Layout::rowMajor(shape)));
      for (CopyOp copy : feed.copies) {
        rings[copy] = makeRing(copy.getTarget().getDefiningOp<AllocOp>(), feed.slots, blocks);
        mapOf(copy);
      }
    }
  }

  void storeWithTma(StoreOp store) {
    MemRefType type = stagingType(store, consumers / 32);
    b.setInsertionPoint(blocks);
    Value staging = AllocOp::create(
        b, store.getLoc(), type,
        b.getAttr<LayoutAttr>(swizzledLayout(type.getShape(), type.getElementTypeBitWidth())));
    Box box{{16, type.getDimSize(1)}, type.getDimSize(1) * elementBytes(type.getElementType())};
    b.setInsertionPoint(store);
    TmaStoreOp::create(b, store.getLoc(), store.getValue(), tensorMap(store.getTarget(), box),
                       originOf(store.getTarget(), store.getIndices()), staging);
    store.erase();
  }

  void openPipes() {
    for (const Feed &feed : plan.feeds) {
      Index blocksInCluster =
          isMulticast(feed) ? b.index(gpu::ClusterDimBlocksOp::create(b, gpu::Dimension::x)) : 1;
      OpenPipeOp::create(b, pipes[&feed],
                         b.value(blocksInCluster * (consumers / threadsPerArrival(feed))));
    }
    NVVM::FenceMbarrierInitOp::create(b);
    for (auto &[key, map] : maps)
      NVVM::PrefetchOp::create(b, nullptr, nullptr, map, Value(), /*tensormap=*/true);
  }

  /// Relaxed, since ordering memory as well would cost a fence across the whole GPU.
  void meetPartner() {
    if (!plan.pairedAxis)
      return;
    NVVM::ClusterArriveRelaxedOp::create(b, nullptr);
    NVVM::ClusterWaitOp::create(b, nullptr);
  }

  void buildProducer() {
    if (int registers = kBudgets[consumers / kWarpgroup].producer)
      NVVM::SetMaxRegisterOp::create(b, registers, NVVM::SetMaxRegisterAction::decrease);
    b.when(b.equal(warp, consumers / 32), [&] {
      b.when(NVVM::ElectSyncOp::create(b, b.getI1Type(), Value()), [&] {
        IRMapping mapping;
        replay(blocks, mapping);
        // A block must outlive its partner's last arrivals on its barriers.
        for (const Feed &feed : plan.feeds)
          for (int64_t slot = 0; isMulticast(feed) && slot < feed.slots; ++slot)
            ReserveOp::create(b, pipes[&feed], /*bytes=*/0);
      });
    });
  }

  /// Copies the producer's share of an op.
  void replay(Operation *op, IRMapping &mapping) {
    auto replayAll = [&](Block *from, Block *to) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(to);
      for (Operation &inner : *from)
        if (plan.producerOps.contains(&inner))
          replay(&inner, mapping);
    };
    auto mapped = [&](Value value) { return mapping.lookupOrDefault(value); };
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto twin = scf::ForOp::create(b, op->getLoc(), mapped(loop.getLowerBound()),
                                     mapped(loop.getUpperBound()), mapped(loop.getStep()));
      twin.setUnsignedCmp(loop.getUnsignedCmp());
      mapping.map(loop.getInductionVar(), twin.getInductionVar());
      replayAll(loop.getBody(), twin.getBody());
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      auto twin = scf::IfOp::create(b, op->getLoc(), mapped(branch.getCondition()),
                                    bool(branch.elseBlock()));
      replayAll(branch.thenBlock(), twin.thenBlock());
      if (branch.elseBlock())
        replayAll(branch.elseBlock(), twin.elseBlock());
    } else if (!isa<CopyOp>(op)) {
      b.clone(*op, mapping);
    }
    for (const Feed &feed : plan.feeds)
      if (feed.copies.back() == op)
        fetch(feed, mapping);
  }

  void fetch(const Feed &feed, const IRMapping &mapping) {
    int64_t bytes = 0;
    for (CopyOp copy : feed.copies)
      bytes += bytesOf(copy.getTarget().getDefiningOp<AllocOp>());
    Value slot = ReserveOp::create(b, feed.copies.front()->getLoc(), pipes[&feed], bytes);
    for (CopyOp copy : feed.copies) {
      SmallVector<Value> origin = originOf(copy.getSource(), copy.getSourceIndices());
      for (Value &index : origin)
        index = mapping.lookupOrDefault(index);
      Value isShared = plan.multicast.contains(copy) ? mapping.lookup(grid.isPaired)
                                                     : arith::ConstantIntOp::create(b, 0, 1);
      TmaLoadOp::create(b, copy.getLoc(), mapOf(copy), origin, slotOf(copy, slot), pipes[&feed],
                        slot, isShared, hasOneReader(copy), boxOf(copy).shape);
    }
  }

  /// Such a tile streams through the L2 cache, and should not push out what others will read.
  Value hasOneReader(CopyOp copy) {
    if (plan.overlapping.contains(copy))
      return arith::ConstantIntOp::create(b, 0, 1);
    Value readers = b.value(1);
    for (int axis : plan.alikeAlong.at(copy))
      readers = b.createOrFold<arith::MulIOp>(readers, grid.sizes[axis]);
    Value sharers = plan.multicast.contains(copy)
                        ? gpu::ClusterDimBlocksOp::create(b, gpu::Dimension::x)
                        : b.value(1);
    return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ule, readers, sharers);
  }

  Value slotOf(CopyOp copy, Value slot) {
    return SlotOp::create(b, copy.getLoc(), copy.getTarget().getType(), rings[copy], slot);
  }

  void buildConsumers() {
    llvm::SetVector<scf::ForOp> loops;
    for (const Feed &feed : plan.feeds) {
      b.setInsertionPoint(feed.firstReader);
      Value slot = AcquireOp::create(b, feed.firstReader->getLoc(), pipes[&feed]);
      for (CopyOp copy : feed.copies) {
        Operation *buffer = copy.getTarget().getDefiningOp();
        Value current = slotOf(copy, slot);
        copy.erase();
        buffer->getResult(0).replaceAllUsesWith(current);
        buffer->erase();
      }
      b.setInsertionPointAfter(feed.lastReader);
      ReleaseOp::create(b, feed.lastReader->getLoc(), pipes[&feed], threadsPerArrival(feed),
                        isMulticast(feed));
      if (feed.isInLoop)
        loops.insert(cast<scf::ForOp>(feed.firstReader->getParentOp()));
    }
    blocks.walk([](scf::ForOp loop) { loop->removeAttr(TileDialect::kStages); });
    for (scf::ForOp loop : loops)
      unrollShortLoopsIn(loop);
    for (scf::ForOp loop : loops)
      if (!delayWaits(loop, state))
        rotateLastProduct(loop, state, [&](Builder &inLoop, function_ref<void()> issue) {
          inTurn(inLoop, issue);
        });

    b.setInsertionPoint(blocks);
    if (int registers = kBudgets[consumers / kWarpgroup].consumer)
      NVVM::SetMaxRegisterOp::create(b, registers, NVVM::SetMaxRegisterAction::increase);
    // The last warpgroup gives the first its opening turn, and that takes the closing one.
    if (takesTurns)
      b.when(b.equal(warp / 4, consumers / kWarpgroup - 1), [&] { passTurn(b); });
    b.setInsertionPointAfter(blocks);
    if (takesTurns)
      b.when(b.equal(warp / 4, 0), [&] { awaitTurn(b); });
    // The staging buffers have to last until they are read.
    if (!plan.stores.empty())
      NVVM::CpAsyncBulkWaitGroupOp::create(b, 0, b.getUnitAttr());
  }

  /// Warpgroups start their products in turn, so that one computes while another multiplies.
  void inTurn(Builder &at, function_ref<void()> issue) {
    if (consumers == kWarpgroup)
      return issue();
    takesTurns = true;
    awaitTurn(at);
    issue();
    passTurn(at);
  }

  Value turnBarrier(Builder &at, int64_t ahead) {
    return at.i32((at.index(warpNumber) / 4 + ahead) % (consumers / kWarpgroup) +
                  kFirstTurnBarrier);
  }
  void awaitTurn(Builder &at) {
    NVVM::BarrierOp::create(at, Type(), turnBarrier(at, 0), at.i32(2 * kWarpgroup), nullptr,
                            Value());
  }
  void passTurn(Builder &at) {
    NVVM::BarrierArriveOp::create(at, turnBarrier(at, 1), at.i32(2 * kWarpgroup));
  }

  void describeKernel() {
    kernel.setKnownBlockSize(ArrayRef<int32_t>{int32_t(consumers + kWarpgroup), 1, 1});
    kernel->setAttr(kTeamThreads, b.getI64IntegerAttr(consumers));
    // ptxas moves registers between warpgroups only if it knows how many each starts with.
    kernel->setAttr("nvvm.minctasm", b.getI32IntegerAttr(1));
    if (plan.isUneven)
      kernel->setAttr(unevenAttr, b.getUnitAttr());
    if (plan.pairedAxis)
      kernel->setAttr(pairedAxisAttr, b.getI64IntegerAttr(*plan.pairedAxis));
  }

  KernelState &state;
  gpu::GPUFuncOp kernel;
  SpecializationPlan plan;
  int64_t consumers;
  Builder b;
  PersistentGrid grid;
  scf::ForOp blocks;
  Index thread, warp;
  Value warpNumber;
  DenseMap<const Feed *, Value> pipes;
  DenseMap<Operation *, Value> rings;
  std::map<std::vector<int64_t>, Value> maps;
  bool takesTurns = false;
};

struct SpecializeWarps : TilePass<SpecializeWarps> {
  static constexpr StringLiteral argument = "tile-specialize-warps";
  static constexpr StringLiteral summary = "Add a persistent copy of each kernel with staged "
                                           "products, in which a producer warp fetches with TMA";

  static bool isCandidate(KernelState &state) {
    // The copy has a unit to itself, which fewer warps keep busy only with wgmma.
    bool fillsUnit = state.threads.teamSize(Scope::Cta) >= 2 * kWarpgroup;
    auto find = [&](MmaOp product) {
      auto loop = product->getParentOfType<scf::ForOp>();
      while (loop && stagesOf(loop) == 1)
        loop = loop->getParentOfType<scf::ForOp>();
      return loop && (fillsUnit || isWarpgroupProduct(product, state)) ? WalkResult::interrupt()
                                                                       : WalkResult::advance();
    };
    return state.target.features.tma && !state.kernel->hasAttr(specializedAttr) &&
           state.kernel.walk(find).wasInterrupted();
  }

  static LogicalResult runOnKernel(KernelState &state) {
    if (failed(requireLayouts(state.kernel)))
      return failure();
    if (!isCandidate(state))
      return success();
    // In a module of its own, so that only the one that is launched is compiled.
    auto home = state.kernel->getParentOfType<gpu::GPUModuleOp>();
    OpBuilder builder(home.getContext());
    OwningOpRef<gpu::GPUModuleOp> module =
        gpu::GPUModuleOp::create(builder, home.getLoc(), (home.getName() + "_tma").str());
    builder.setInsertionPointToStart(module->getBody());
    auto copy = cast<gpu::GPUFuncOp>(builder.clone(*state.kernel));
    copy.setName((copy.getName() + "_tma").str());

    KernelState copyState(copy, state.target);
    std::optional<SpecializationPlan> plan = planSpecialization(copyState);
    if (!plan)
      return success();
    Specializer(copyState, std::move(*plan)).run();
    StringAttr name =
        SymbolTable(home->getParentOp()).insert(module.release(), std::next(home->getIterator()));
    state.kernel->setAttr(specializedAttr,
                          SymbolRefAttr::get(name, {FlatSymbolRefAttr::get(copy)}));
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createSpecializeWarpsPass(const Target &target) {
  return SpecializeWarps::create(&target);
}

} // namespace heddle::tile
