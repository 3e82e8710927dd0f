// cp.async, mbarriers, and the bulk copies of TMA.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/profiler/Profiler.h"
#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/runtime/TensorMap.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

using Argument = Emitter::Argument;

Argument valueOr(Value value, int64_t fallback) {
  return value ? Argument(value) : Argument(fallback);
}

void emulate(NVVM::CpAsyncOp op, Emitter &emit) {
  auto count = [&](Value address, Value bytes) {
    emit.collective(countAccess(emit.compilation.siteOf(op.getLoc()), op.getSize()),
                    {address, emit.cast(bytes, emit.builder.getI64Type())}, {},
                    {.required = emit.constant(0)});
  };
  if (emit.compilation.profile) {
    count(op.getSrc(), op.getCpSize() ? op.getCpSize() : emit.constant(op.getSize()));
    count(op.getDst(), emit.constant(op.getSize()));
  }
  emit.call(
      [](Thread &thread, std::byte *to, uint32_t bytes, const std::byte *from, uint32_t bytesRead) {
        thread.cluster().asyncWork.copy(thread, to, bytes, from, bytesRead);
      },
      op.getDst(), int64_t{op.getSize()}, op.getSrc(), valueOr(op.getCpSize(), op.getSize()));
}

void emulate(NVVM::CpAsyncCommitGroupOp, Emitter &emit) {
  emit.call([](Thread &thread) { thread.cluster().asyncWork.commitCopies(thread); });
}

void emulate(NVVM::CpAsyncWaitGroupOp op, Emitter &emit) {
  emit.call([](Thread &thread,
               uint32_t pending) { thread.cluster().asyncWork.waitForCopies(thread, pending); },
            int64_t{op.getN()});
}

void emulate(NVVM::CpAsyncMBarrierArriveOp op, Emitter &emit) {
  emit.call(
      [](Thread &thread, void *address, bool isCounted) {
        Mbarrier &barrier = Mbarrier::at(thread, address);
        barrier.expect(thread, 0, isCounted ? 0 : 1);
        thread.cluster().asyncWork.waitForCopies(thread, std::nullopt);
        barrier.arrive(thread, 1, 0, false);
      },
      op.getAddr(), int64_t{op.getNoinc()});
}

void emulate(NVVM::MBarrierInitOp op, Emitter &emit) {
  emit.when(op.getPredicate(), [&] {
    emit.call([](Thread &thread, void *address,
                 int32_t count) { Mbarrier::at(thread, address, true).initialize(thread, count); },
              op.getAddr(), op.getCount());
  });
}

void emulate(NVVM::MBarrierInvalOp op, Emitter &emit) {
  emit.call([](Thread &thread, void *address) { Mbarrier::at(thread, address).invalidate(); },
            op.getAddr());
}

template <typename Op, int sign>
void emulateByteCount(Op op, Emitter &emit) {
  emit.call([](Thread &thread, void *address,
               int32_t bytes) { Mbarrier::at(thread, address).expect(thread, sign * bytes); },
            op.getAddr(), op.getTxcount());
}

template <typename Op, bool drops>
void emulateArrival(Op op, Emitter &emit) {
  Value count, bytes, predicate, state;
  if constexpr (requires { op.getCount(); })
    count = op.getCount();
  if constexpr (requires { op.getTxcount(); })
    bytes = op.getTxcount();
  if constexpr (requires { op.getPredicate(); })
    predicate = op.getPredicate();
  bool isRelaxed = false;
  if constexpr (requires { op.getRelaxed(); })
    isRelaxed = op.getRelaxed();
  emit.when(predicate, [&] {
    state = emit.call(
        [](Thread &thread, void *address, int32_t count, int32_t bytes, bool isRelaxed) {
          return Mbarrier::at(thread, address).arrive(thread, count, bytes, drops, isRelaxed);
        },
        op.getAddr(), valueOr(count, 1), valueOr(bytes, 0), int64_t{isRelaxed});
  });
  if (op->getNumResults())
    emit.replace(predicate ? emit.constant(0, 64) : state);
}

void emulate(NVVM::MBarrierTryWaitParityOp op, Emitter &emit) {
  emit.call([](Thread &thread, void *address,
               uint64_t parity) { Mbarrier::at(thread, address).wait(thread, parity); },
            op.getAddr(), op.getPhase());
}

/// The state that an arrival returns is the number of its phase, so it serves as a parity.
template <typename Op>
void emulateTest(Op op, Emitter &emit) {
  emit.replace(emit.call(
      [](Thread &thread, void *address, uint64_t parity, bool isRelaxed) {
        return Mbarrier::at(thread, address).test(thread, parity, isRelaxed);
      },
      op.getAddr(), op.getStateOrPhase(), int64_t{op.getRelaxed()}));
}

/// A multicast mask, passed as -1 where there is none.
std::optional<uint16_t> receivers(int64_t mask) {
  return mask < 0 ? std::nullopt : std::optional<uint16_t>(mask);
}

std::span<const int32_t> stagedCorner(Thread &thread, size_t rank) {
  return {reinterpret_cast<const int32_t *>(thread.exchange.values), rank};
}

void emulate(NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp op, Emitter &emit) {
  if (op.getMode() != NVVM::TMALoadMode::TILE || !op.getIm2colOffsets().empty())
    emit.unsupported("in other modes than tile");
  emit.when(op.getPredicate(), [&] {
    emit.stage(op.getCoordinates());
    emit.call(
        [](Thread &thread, const void *map, size_t rank, std::byte *to, void *barrier, int64_t mask,
           bool forPairs) {
          loadTensor(thread, map, stagedCorner(thread, rank), to, barrier, receivers(mask),
                     forPairs);
        },
        op.getTmaDescriptor(), std::ssize(op.getCoordinates()), op.getDstMem(), op.getMbar(),
        valueOr(op.getMulticastMask(), -1), int64_t{op.getGroup() == NVVM::CTAGroupKind::CTA_2});
  });
}

template <typename Op>
void emitTensorStore(Op op, Reduction reduction, Emitter &emit) {
  if (op.getMode() != NVVM::TMAStoreMode::TILE)
    emit.unsupported("in other modes than tile");
  emit.stage(op.getCoordinates());
  emit.call(
      [](Thread &thread, const void *map, size_t rank, const std::byte *from, Reduction reduction) {
        storeTensor(thread, map, stagedCorner(thread, rank), from, reduction);
      },
      op.getTmaDescriptor(), std::ssize(op.getCoordinates()), op.getSrcMem(), int64_t(reduction));
}

void emulate(NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp op, Emitter &emit) {
  emit.when(op.getPredicate(), [&] { emitTensorStore(op, Reduction::None, emit); });
}

void emulate(NVVM::CpAsyncBulkTensorReduceOp op, Emitter &emit) {
  using enum Reduction;
  constexpr std::array kByKind{Add, Min, Max, Increment, Decrement, And, Or, Xor};
  emit.compilation.program.blockOrderMatters = true;
  emitTensorStore(op, kByKind.at(size_t(op.getRedKind())), emit);
}

template <typename Op>
void emulateBulkLoad(Op op, Emitter &emit) {
  Value mask;
  if constexpr (requires { op.getMulticastMask(); })
    mask = op.getMulticastMask();
  emit.call([](Thread &thread, const std::byte *from, uint32_t bytes, std::byte *to, void *barrier,
               int64_t mask) { loadBulk(thread, from, bytes, to, barrier, receivers(mask)); },
            op.getSrcMem(), op.getSize(), op.getDstMem(), op.getMbar(), valueOr(mask, -1));
}

void emulate(NVVM::CpAsyncBulkSharedCTAToGlobalOp op, Emitter &emit) {
  if (op.getByteMask())
    emit.unsupported("with a byte mask");
  emit.call(storeBulk, op.getDstMem(), op.getSize(), op.getSrcMem());
}

void emulate(NVVM::CpAsyncBulkCommitGroupOp, Emitter &emit) {
  emit.call(
      [](Thread &thread) { thread.cluster().asyncWork.queue(&thread).commit(thread.cluster()); });
}

void emulate(NVVM::CpAsyncBulkWaitGroupOp op, Emitter &emit) {
  emit.call(
      [](Thread &thread, uint32_t pending, bool onlyReads) {
        AsyncWork::Queue &queue = thread.cluster().asyncWork.queue(&thread);
        queue.complete(pending);
        if (queue.retired)
          thread.cluster().notify(onlyReads ? &Observer::retiredReads : &Observer::retired,
                                  laneOf(thread), &queue, queue.retired);
      },
      int64_t{op.getGroup()}, int64_t{op.getRead().has_value()});
}

void emulate(NVVM::Tcgen05CommitOp op, Emitter &emit) {
  emit.call([](Thread &thread, void *barrier,
               int64_t mask) { commitIssued(thread, barrier, receivers(mask)); },
            op.getAddr(), valueOr(op.getMulticastMask(), -1));
}

void emulate(NVVM::MapaOp op, Emitter &emit) {
  emit.replace(
      emit.call([](Thread &thread, const void *address,
                   uint32_t rank) { return thread.cluster().mapShared(thread, address, rank); },
                op.getA(), op.getB()));
}

const EmulationRegistration registration([](Emulations &table) {
  using namespace NVVM;
  table.add<CpAsyncOp>(emulate);
  table.add<CpAsyncCommitGroupOp>(emulate);
  table.add<CpAsyncWaitGroupOp>(emulate);
  table.add<CpAsyncMBarrierArriveOp>(emulate);

  table.add<MBarrierInitOp>(emulate);
  table.add<MBarrierInvalOp>(emulate);
  table.add(emulateByteCount<MBarrierExpectTxOp, 1>);
  table.add(emulateByteCount<MBarrierCompleteTxOp, -1>);
  table.add(emulateArrival<MBarrierArriveOp, false>);
  table.add(emulateArrival<MBarrierArriveNocompleteOp, false>);
  table.add(emulateArrival<MBarrierArriveExpectTxOp, false>);
  table.add(emulateArrival<MBarrierArriveDropOp, true>);
  table.add(emulateArrival<MBarrierArriveDropNocompleteOp, true>);
  table.add(emulateArrival<MBarrierArriveDropExpectTxOp, true>);
  table.add<MBarrierTryWaitParityOp>(emulate);
  table.add(emulateTest<MBarrierTestWaitOp>);
  table.add(emulateTest<MBarrierTryWaitOp>);

  table.add<CpAsyncBulkTensorGlobalToSharedClusterOp>(emulate);
  table.add<CpAsyncBulkTensorSharedCTAToGlobalOp>(emulate);
  table.add<CpAsyncBulkTensorReduceOp>(emulate);
  table.add(emulateBulkLoad<CpAsyncBulkGlobalToSharedClusterOp>);
  table.add(emulateBulkLoad<CpAsyncBulkSharedCTAToSharedClusterOp>);
  table.add<CpAsyncBulkSharedCTAToGlobalOp>(emulate);
  table.add<CpAsyncBulkCommitGroupOp>(emulate);
  table.add<CpAsyncBulkWaitGroupOp>(emulate);
  table.add<Tcgen05CommitOp>(emulate);
  table.add<MapaOp>(emulate);

  table.ignore(
      {"nvvm.prefetch", "nvvm.cp.async.bulk.prefetch", "nvvm.cp.async.bulk.tensor.prefetch"});
});

} // namespace
} // namespace heddle::cpu
