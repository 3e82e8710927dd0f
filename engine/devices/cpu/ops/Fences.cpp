#include "devices/cpu/ops/Fences.h"

#include "devices/cpu/ops/AmdMemory.h"
#include "devices/cpu/runtime/Cluster.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace heddle::cpu {

const MemoryFence *keepFence(Compilation &compilation, MemoryFence fence) {
  compilation.program.usesScope[size_t(fence.order.scope)] = true;
  return compilation.keep(fence);
}

void runFence(Thread &thread, const MemoryFence *fence) {
  thread.cluster().notify(&Observer::fenced, thread, fence->order, fence->fences);
}

namespace {

void emitFence(Emitter &emit, MemoryOrder order, Fences fences = {}) {
  if (emit.compilation.sanitize)
    emit.call(runFence, keepFence(emit.compilation, {order, fences}));
}

void emitProxyFence(Emitter &emit, ProxyFence fence) {
  if (emit.compilation.sanitize)
    emit.call(
        [](Thread &thread, const ProxyFence *fence) {
          thread.cluster().notify(&Observer::proxyFenced, thread, *fence);
        },
        emit.compilation.keep(fence));
}

void emulate(NVVM::MembarOp op, Emitter &emit) {
  using enum MemoryScope;
  constexpr std::array kByKind{Block, Cluster, Device, Device};
  emitFence(emit, {true, true, kByKind.at(size_t(op.getScope()))});
}

/// A restricted fence is for workgroup memory, and goes one way.
void emitRestrictedFence(Emitter &emit, NVVM::MemOrderKind kind) {
  bool releases = kind == NVVM::MemOrderKind::RELEASE;
  emitFence(emit, {!releases, releases, MemoryScope::Cluster}, sharedFence);
}

void emulate(NVVM::FenceSyncRestrictOp op, Emitter &emit) {
  emitRestrictedFence(emit, op.getOrder());
}

void emulate(NVVM::FenceProxySyncRestrictOp op, Emitter &emit) {
  emitRestrictedFence(emit, op.getOrder());
  emitProxyFence(emit, {sharedFence, op.getOrder() == NVVM::MemOrderKind::RELEASE});
}

void emulate(NVVM::FenceProxyOp op, Emitter &emit) {
  if (op.getKind() == NVVM::ProxyKind::async)
    emitProxyFence(emit, {});
  else if (op.getKind() == NVVM::ProxyKind::async_global)
    emitProxyFence(emit, {globalFence});
  else if (op.getKind() == NVVM::ProxyKind::async_shared)
    emitProxyFence(emit, {sharedFence, op.getSpace() == NVVM::SharedSpace::shared_cta});
}

/// AMD's waits for a counter are what its fences come to. A wave runs in lockstep, so after one,
/// each lane also sees what the others wrote.
void emulateCounterWait(Operation *op, Emitter &emit) {
  if (auto wait = dyn_cast<amdgpu::MemoryCounterWaitOp>(op); wait && wait.getLoad())
    landCopiesToLds(emit, *wait.getLoad() + wait.getStore().value_or(0));
  // Its vmcnt is in bits 0-3 and 14-15.
  if (auto wait = dyn_cast<ROCDL::SWaitcntOp>(op))
    landCopiesToLds(emit, (wait.getBitfield() & 15) | (wait.getBitfield() >> 14 & 3) << 4);
  emit.collective({.kind = Collective::Kind::Effect, .fences = Fences{}}, {}, {},
                  {.required = emit.constant(0)});
  emitFence(emit, {true, true, MemoryScope::Block});
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<NVVM::MembarOp>(emulate);
  table.add("nvvm.fence.sc.cluster", [](Operation *, Emitter &emit) {
    emitFence(emit, {true, true, MemoryScope::Cluster});
  });
  table.add("nvvm.fence.mbarrier.init", [](Operation *, Emitter &emit) {
    emitRestrictedFence(emit, NVVM::MemOrderKind::RELEASE);
  });
  table.add<NVVM::FenceSyncRestrictOp>(emulate);
  table.add<NVVM::FenceProxySyncRestrictOp>(emulate);
  table.add<NVVM::FenceProxyOp>(emulate);
  // These are for tensor maps that a kernel writes.
  table.ignore({"nvvm.fence.proxy.acquire", "nvvm.fence.proxy.release"});

  for (const char *name : {"amdgpu.memory_counter_wait", "rocdl.s.waitcnt", "rocdl.s.wait.dscnt",
                           "rocdl.s.wait.loadcnt", "rocdl.s.wait.storecnt", "rocdl.s.wait.expcnt"})
    table.add(name, emulateCounterWait);
});

} // namespace
} // namespace heddle::cpu
