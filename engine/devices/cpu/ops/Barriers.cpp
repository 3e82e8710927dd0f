// Barriers of subgroups, blocks and clusters.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Cluster.h"
#include "dialects/gpu/NewerOps.h"
#include "strings/Text.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

using Kind = Collective::Kind;
using BarrierAction = std::function<void(CollectiveLanes &)>;

constexpr int kHardwareBarriers = 16;
/// Lanes that reach a block's barrier by different ops still meet there.
constexpr char kBlockFamily = 0, kWarpFamily = 0;

void emitBarrier(Emitter &emit, BarrierAction action, const void *family = nullptr,
                 ValueRange operands = {}, TypeRange results = {}) {
  Collective op{.kind = Kind::Barrier, .run = std::move(action), .family = family};
  emit.replace(emit.collective(std::move(op), operands, results));
}

void emitBlockBarrier(Emitter &emit, const Barrier::Use &use) {
  emitBarrier(
      emit, [use](CollectiveLanes &lanes) { lanes.subgroup.block->barrier(0).arrive(lanes, use); },
      &kBlockFamily);
}

/// The collective itself orders its lanes' accesses.
void emitSubgroupBarrier(Emitter &emit, Collective op, Membership lanes = {}) {
  op.kind = Kind::Effect;
  emit.collective(std::move(op), {}, {}, lanes);
}

/// A named barrier is its number, which is that of its op, and below that its count of subgroups.
constexpr int kCountBits = 16;

void emulate(InitializeNamedBarrierOp op, Emitter &emit) {
  int64_t number = kHardwareBarriers + emit.compilation.namedBarriers++;
  emit.replace(emit.call(
      [](Thread &thread, int32_t number, int32_t members) {
        if (members < 1 || members > int(thread.block().subgroups.size()))
          thread.fail(Code::Deadlock,
                      concat("makes a barrier for ", members, " subgroups, in a block that has ",
                             thread.block().subgroups.size()));
        return number << kCountBits | members;
      },
      number, op.getMemberCount()));
}

void emulate(ScopedBarrierOp op, Emitter &emit) {
  Barrier::Use use{.fences = Fences{op.fences(gpu::AddressSpace::Workgroup),
                                    op.fences(gpu::AddressSpace::Global)},
                   .uniform = true};
  if (Value named = op.getNamedBarrier())
    return emitBarrier(
        emit,
        [fences = use.fences](CollectiveLanes &lanes) {
          auto handle = loadAs<int32_t>(lanes.first().exchange.values);
          lanes.subgroup.block->barrier(handle >> kCountBits)
              .arrive(lanes, {.subgroups = handle % (1 << kCountBits), .fences = fences});
        },
        nullptr, named);
  switch (op.getScope()) {
  case BarrierScope::Subgroup:
    return emitSubgroupBarrier(emit, {.fences = *use.fences, .name = "gpu.barrier"});
  case BarrierScope::Workgroup:
    return emitBlockBarrier(emit, use);
  case BarrierScope::Cluster:
    return emitBarrier(emit, [use](CollectiveLanes &lanes) {
      lanes.subgroup.cluster->barrier.arrive(lanes, use);
    });
  }
}

/// What a lane gives to bar.sync, bar.arrive or bar.red.
struct HardwareOperands {
  int32_t number, threads, predicate;
};

template <NVVM::BarrierReduction kind>
void combinePredicates(const Barrier &barrier) {
  int32_t all = 0, set = 0;
  for (const Barrier::Arrival &arrival : barrier.arrivals)
    for (int lane : EachLane{arrival.lanes}) {
      ++all;
      set +=
          loadAs<HardwareOperands>(arrival.subgroup->threads[lane]->exchange.values).predicate != 0;
    }
  int32_t result = kind == NVVM::BarrierReduction::POPC  ? set
                   : kind == NVVM::BarrierReduction::AND ? set == all
                                                         : set > 0;
  for (const Barrier::Arrival &arrival : barrier.arrivals)
    for (int lane : EachLane{arrival.lanes})
      storeAs(arrival.subgroup->threads[lane]->exchange.values +
                  llvm::alignTo(sizeof(HardwareOperands), 16),
              result);
}

void emitHardwareBarrier(Emitter &emit, Value number, Value threads, Value predicate,
                         Barrier::Use use, TypeRange results = {}) {
  auto orZero = [&](Value value) { return value ? value : emit.constant(0); };
  emitBarrier(
      emit,
      [use](CollectiveLanes &lanes) {
        Thread &first = lanes.first();
        auto [number, threads, predicate] = loadAs<HardwareOperands>(first.exchange.values);
        if (number < 0 || number >= kHardwareBarriers || threads < 0 || threads % 32)
          first.fail(Code::Fault,
                     concat("asks for barrier ", number, " with ", threads,
                            " threads; there are barriers 0 to 15, for multiples of 32"));
        Barrier::Use counted = use;
        counted.subgroups = threads / 32;
        lanes.subgroup.block->barrier(number).arrive(lanes, counted);
      },
      nullptr, {orZero(number), orZero(threads), orZero(predicate)}, results);
}

void emulate(NVVM::BarrierOp op, Emitter &emit) {
  using enum NVVM::BarrierReduction;
  Barrier::Use use;
  if (auto kind = op.getReductionOp())
    use.combine = kind == POPC  ? combinePredicates<POPC>
                  : kind == AND ? combinePredicates<AND>
                                : combinePredicates<OR>;
  if (!op.getBarrierId() && !op.getNumberOfThreads() && !use.combine)
    return emitBlockBarrier(emit, use);
  emitHardwareBarrier(emit, op.getBarrierId(), op.getNumberOfThreads(), op.getReductionPredicate(),
                      use, op->getResultTypes());
}

void emulate(NVVM::BarrierArriveOp op, Emitter &emit) {
  emitHardwareBarrier(emit, op.getBarrierId(), op.getNumberOfThreads(), {}, {.waits = false});
}

void emulate(NVVM::SyncWarpOp op, Emitter &emit) {
  emitSubgroupBarrier(emit, {.excusesExited = true, .family = &kWarpFamily, .fences = Fences{}},
                      {op.getMask(), op.getMask()});
}

template <bool isRelaxed>
void emulateClusterArrival(Operation *, Emitter &emit) {
  emitBarrier(emit, [](CollectiveLanes &lanes) {
    lanes.subgroup.cluster->barrier.arrive(lanes, {.waits = false, .isRelaxed = isRelaxed});
  });
}

const EmulationRegistration registration([](Emulations &table) {
  table.add("gpu.barrier",
            [](Operation *, Emitter &emit) { emitBlockBarrier(emit, {.uniform = true}); });
  table.add<ScopedBarrierOp>(emulate);
  table.add<InitializeNamedBarrierOp>(emulate);

  for (const char *name : {"nvvm.barrier0", "rocdl.barrier"})
    table.add(name, [](Operation *, Emitter &emit) { emitBlockBarrier(emit, {}); });
  table.add("rocdl.s.barrier",
            [](Operation *, Emitter &emit) { emitBlockBarrier(emit, {.isRelaxed = true}); });
  table.add("amdgpu.lds_barrier", [](Operation *, Emitter &emit) {
    emitBlockBarrier(emit, {.fences = sharedFence, .uniform = true});
  });
  table.add<NVVM::BarrierOp>(emulate);
  table.add<NVVM::BarrierArriveOp>(emulate);
  table.add<NVVM::SyncWarpOp>(emulate);

  table.add("nvvm.cluster.arrive", emulateClusterArrival<false>);
  table.add("nvvm.cluster.arrive.relaxed", emulateClusterArrival<true>);
  table.add("nvvm.cluster.wait", [](Operation *, Emitter &emit) {
    emitBarrier(emit, [](CollectiveLanes &lanes) { lanes.subgroup.cluster->barrier.wait(lanes); });
  });
});

} // namespace
} // namespace heddle::cpu
