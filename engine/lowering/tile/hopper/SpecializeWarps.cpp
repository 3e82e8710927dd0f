// Adds a specialised kernel to one whose staged loop feeds MMAs. In it, one extra warp
// fetches with TMA, as far ahead as there are slots, and the block's own threads only compute:
//
//     producer, for each block of the grid:      consumers, for each block of the grid:
//       for k: reserve a slot; tma_load            for k: acquire the slot; mma; release it
//                                                  tma_store
//
// On tcgen05 further warps start the MMAs, as blackwell/TensorMmas.h shows.
//
// The general kernel stays, for arguments that TMA cannot address.
#include "dialects/Search.h"
#include "dialects/tile/Hopper.h"
#include "lowering/gpu/Specialization.h"
#include "lowering/tile/analysis/Buffers.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/blackwell/Issuer.h"
#include "lowering/tile/dispatch/DefaultLayouts.h"
#include "lowering/tile/dispatch/Spill.h"
#include "lowering/tile/hopper/Hardware.h"
#include "lowering/tile/hopper/MappedView.h"
#include "lowering/tile/hopper/Overlap.h"
#include "lowering/tile/hopper/PlaceWaits.h"
#include "lowering/tile/hopper/Producer.h"
#include "lowering/tile/hopper/Turns.h"
#include "lowering/tile/passes/TilePass.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::tile {
namespace {

struct RegisterBudget {
  int producer, consumer;
};
/// By the number of consumer warpgroups. Together they take no more than the block starts with.
/// A single one has all the registers that a thread can address anyway.
constexpr RegisterBudget kBudgets[] = {{}, {}, {24, 240}, {32, 160}, {24, 112}};
/// Issuers hold descriptors.
constexpr RegisterBudget kBudgetsWithIssuers[] = {{}, {}, {40, 232}, {32, 160}, {32, 112}};
/// Two warpgroups give up more if they only store what an issuer has finished, or if there are
/// three issuers.
constexpr RegisterBudget kBudgetOfEpilogue = {104, 200}, kBudgetWithThreeIssuers = {72, 216};

class Specializer {
public:
  Specializer(KernelState &state, SpecializationPlan plan)
      : state(state), kernel(state.kernel), plan(std::move(plan)),
        consumers(state.values.teamSize(Scope::Cta)), b(kernel.getLoc(), kernel.getContext()),
        tensorMmas(state, this->plan.delegatedMmas()) {
    if (state.target.features.setmaxnreg)
      budget = chooseBudget();
  }

  void run() {
    grid = makePersistent(kernel, plan);
    blocks = grid.loop;
    confineToConsumers();
    b.setInsertionPointToStart(&kernel.front());
    if (!tensorMmas.empty())
      tensorMmas.open(b);
    b.setInsertionPoint(blocks);
    thread = b.index(gpu::ThreadIdOp::create(b, gpu::Dimension::x));
    warpNumber = uniformWarp(b, b.value(thread));
    warp = b.index(warpNumber);
    declarePipes();
    for (const TileWrite &store : plan.stores)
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
    // The team has waited for every MMA. If the roles met again, ptxas would spill what they share.
    b.setInsertionPoint(roles.thenYield());
    if (!tensorMmas.empty())
      tensorMmas.close(b);
    if (plan.unevenAxis)
      readStepInEachRole();
    describeKernel();
  }

private:
  RegisterBudget chooseBudget() const {
    int64_t warpgroups = consumers / kWarpgroup;
    if (plan.issuers.empty())
      return kBudgets[warpgroups];
    if (warpgroups == 2 && tensorMmas.allRunAhead())
      return kBudgetOfEpilogue;
    if (warpgroups == 2 && plan.issuers.size() == 3)
      return kBudgetWithThreeIssuers;
    return kBudgetsWithIssuers[warpgroups];
  }

  void confineToConsumers() {
    bool sharesByHand = kernel.getNumWorkgroupAttributions() > 0;
    blocks.walk([&](Operation *op) {
      b.setInsertionPoint(op);
      if (auto buffer = dyn_cast<AllocOp>(op))
        sharesByHand |= !isPrivateToTiles(buffer);
      if (auto size = dyn_cast<gpu::BlockDimOp>(op)) {
        Value known = b.value(state.blockSize[int(size.getDimension())]);
        plan.repeatInAllRoles(known.getDefiningOp());
        size.replaceAllUsesWith(known);
      } else if (isa<gpu::BarrierOp>(op)) {
        BarrierOp::create(b, op->getLoc(), Scope::Cta);
        op->erase();
      }
    });
    // Consecutive blocks of the grid now share one workgroup memory, so a barrier parts them.
    b.setInsertionPoint(blocks.getBody()->getTerminator());
    if (sharesByHand)
      BarrierOp::create(b, Scope::Cta);
  }

  static int64_t threadsPerArrival(const CopyGroup &group) {
    return group.onlyWgmmaReads ? kWarpgroup : 32;
  }

  void declarePipes() {
    for (const CopyGroup &group : plan.groups) {
      supply.pipes[&group] = makePipe(b, group.copies.front()->getLoc(), group.slots);
      for (CopyOp copy : group.copies) {
        supply.rings[copy] =
            makeRing(copy.getTarget().getDefiningOp<AllocOp>(), group.slots, blocks);
        auto map = cast<BlockArgument>(supply.mapOf(copy.getSource(), plan.boxOf(copy)));
        kernel.setArgAttr(map.getArgNumber(), kOnlyLoadsAttr, b.getUnitAttr());
      }
    }
  }

  void storeWithTma(const TileWrite &store) {
    MemRefType type = stagingType(store, consumers / 32);
    b.setInsertionPoint(blocks);
    Value staging = AllocOp::create(
        b, store.op->getLoc(), type,
        b.getAttr<LayoutAttr>(swizzledLayout(type.getShape(), type.getElementTypeBitWidth())));
    Box box{{16, type.getDimSize(1)}, type.getDimSize(1) * elementBytes(type.getElementType())};
    b.setInsertionPoint(store.op);
    TmaStoreOp::create(b, store.op->getLoc(), store.value, supply.mapOf(store.target, box),
                       MappedView::of(store.target)->originOf(b, store.indices), staging,
                       isa<AtomicAddOp>(store.op));
    store.op->erase();
  }

  void openPipes() {
    for (const CopyGroup &group : plan.groups) {
      Index blocksInCluster = plan.isMulticast(group)
                                  ? b.index(gpu::ClusterDimBlocksOp::create(b, gpu::Dimension::x))
                                  : 1;
      int64_t arrivals = plan.isReadByTeam(group) ? consumers / threadsPerArrival(group) : 0;
      arrivals +=
          llvm::count_if(plan.issuers, [&](const Role &issuer) { return group.isReadBy(issuer); });
      OpenPipeOp::create(b, supply.pipes[&group], b.value(blocksInCluster * arrivals));
    }
    NVVM::FenceMbarrierInitOp::create(b);
    for (auto &[key, map] : supply.maps)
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
    if (budget.producer)
      NVVM::SetMaxRegisterOp::create(b, budget.producer, NVVM::SetMaxRegisterAction::decrease);
    int64_t next = consumers / 32;
    auto inNextWarp = [&](function_ref<void()> build) {
      b.when(b.equal(warp, next++),
             [&] { b.when(NVVM::ElectSyncOp::create(b, b.getI1Type(), Value()), build); });
    };
    inNextWarp([&] { buildFetches(b, plan, grid, supply); });
    for (const Role &issuer : plan.issuers)
      inNextWarp([&] { buildIssuer(b, issuer, plan, grid, supply, tensorMmas); });
  }

  /// Has the team read the group's slots in place of its buffers.
  void readFromPipe(const CopyGroup &group) {
    b.setInsertionPoint(group.firstReader);
    Value slot = AcquireOp::create(b, group.firstReader->getLoc(), supply.pipes[&group]);
    for (CopyOp copy : group.copies)
      Value(copy.getTarget()).replaceAllUsesExcept(supply.slotOf(b, copy, slot), copy);
    b.setInsertionPointAfter(group.lastReader);
    ReleaseOp::create(b, group.lastReader->getLoc(), supply.pipes[&group], threadsPerArrival(group),
                      plan.isMulticast(group));
  }

  void buildConsumers() {
    llvm::SetVector<scf::ForOp> loops;
    for (const CopyGroup &group : plan.groups) {
      if (group.isInLoop)
        loops.insert(cast<scf::ForOp>(group.firstReader->getParentOp()));
      if (plan.isReadByTeam(group))
        readFromPipe(group);
    }
    tensorMmas.rewriteForTeam();
    for (const CopyGroup &group : plan.groups)
      for (CopyOp copy : group.copies) {
        Operation *buffer = copy.getTarget().getDefiningOp();
        copy.erase();
        buffer->erase();
      }
    blocks.walk([&](scf::ForOp loop) {
      if (loop->removeAttr(TileDialect::kStages))
        loop->setAttr(kWasStagedAttr, b.getUnitAttr());
    });
    for (scf::ForOp loop : loops)
      loop.getBody()->walk(unrollIfShort);
    Turns turns(warpNumber, consumers / kWarpgroup);
    auto inTurn = [&](KernelBuilder &inLoop, function_ref<void()> issue) {
      turns.take(inLoop, issue);
    };
    for (scf::ForOp loop : loops)
      if (!delayWaits(loop, state) && !rotateLastMma(loop, state, inTurn) &&
          !waitAtFirstUses(loop, state))
        remarkOnWaits(loop, state);

    b.setInsertionPoint(blocks);
    if (budget.consumer)
      NVVM::SetMaxRegisterOp::create(b, budget.consumer, NVVM::SetMaxRegisterAction::increase);
    turns.open(b, warp);
    b.setInsertionPointAfter(blocks);
    turns.close(b, warp);
    // The staging buffers have to last until they are read.
    if (!plan.stores.empty())
      NVVM::CpAsyncBulkWaitGroupOp::create(b, 0, b.getUnitAttr());
  }

  /// ptxas would spill the grid's size if the roles shared it.
  void readStepInEachRole() {
    auto narrowed = blocks.getStep().getDefiningOp<arith::IndexCastUIOp>();
    for (Operation *user : llvm::to_vector(narrowed->getUsers()))
      if (auto loop = dyn_cast<scf::ForOp>(user)) {
        b.setInsertionPoint(loop);
        Value own = arith::IndexCastUIOp::create(b, narrowed.getType(),
                                                 gpu::GridDimOp::create(b, gpu::Dimension::x));
        narrowed.getResult().replaceUsesWithIf(
            own, [&](OpOperand &use) { return loop->isAncestor(use.getOwner()); });
      }
    Operation *shared = narrowed.getIn().getDefiningOp();
    narrowed.erase();
    shared->erase();
  }

  void describeKernel() {
    kernel.setKnownBlockSize(ArrayRef<int32_t>{int32_t(consumers + kWarpgroup), 1, 1});
    kernel->setAttr(kTeamThreads, b.getI64IntegerAttr(consumers));
    // ptxas moves registers between warpgroups only if it knows how many each starts with.
    kernel->setAttr("nvvm.minctasm", b.getI32IntegerAttr(1));
    if (plan.unevenAxis)
      kernel->setAttr(kUnevenAttr, b.getUnitAttr());
    if (plan.pairedAxis)
      kernel->setAttr(kPairedAxisAttr, b.getI64IntegerAttr(*plan.pairedAxis));
  }

  KernelState &state;
  gpu::GPUFuncOp kernel;
  SpecializationPlan plan;
  int64_t consumers;
  KernelBuilder b;
  TensorMmas tensorMmas;
  RegisterBudget budget{};
  PersistentGrid grid;
  scf::ForOp blocks;
  Index thread, warp;
  Value warpNumber;
  Supply supply{kernel};
};

bool isCandidate(KernelState &state) {
  // The specialised kernel has an SM to itself, which fewer warps keep busy only with wgmma
  // or tcgen05.
  bool fillsSm = state.values.teamSize(Scope::Cta) >= 2 * kWarpgroup;
  auto isStagedMma = [&](Operation *op) {
    auto loop = isa<MmaOp>(op) ? op->getParentOfType<scf::ForOp>() : nullptr;
    while (loop && stagesOf(loop) == 1)
      loop = loop->getParentOfType<scf::ForOp>();
    return loop && (fillsSm || isWarpgroupMma(op, state) || usesTcgen05(op, state));
  };
  return state.target.features.tma && !state.kernel->hasAttr(kSpecializedAttr) &&
         holds(state.kernel, isStagedMma);
}

LogicalResult run(KernelState &state) {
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
  auto fast = cast<gpu::GPUFuncOp>(builder.clone(*state.kernel));
  fast.setName((fast.getName() + "_tma").str());

  KernelState fastState(fast, state.target);
  std::optional<SpecializationPlan> plan = planSpecialization(fastState);
  if (!plan)
    return success();
  Specializer(fastState, std::move(*plan)).run();
  StringAttr name =
      SymbolTable(home->getParentOp()).insert(module.release(), std::next(home->getIterator()));
  state.kernel->setAttr(kSpecializedAttr, SymbolRefAttr::get(name, {FlatSymbolRefAttr::get(fast)}));
  return success();
}

} // namespace

const NamedPass kSpecializeWarps("tile-specialize-warps",
                                 "Specialise each kernel with staged MMAs: it is persistent, and a "
                                 "producer warp fetches with TMA",
                                 onEachKernel<run>);

} // namespace heddle::tile
