// The wgmma ops.
#include "devices/cpu/runtime/Wgmma.h"

#include "devices/cpu/compile/Emitter.h"
#include "hardware/Accumulation.h"
#include "lowering/matrix/RecognizeIntrinsic.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

void emulate(NVVM::WgmmaMmaAsyncOp op, Emitter &emit) {
  WgmmaForm form{.intrinsic = recognizeIntrinsic(op, &emit.target),
                 .transposesA = op.getLayoutA() == NVVM::MMALayout::col,
                 .transposesB = op.getLayoutB() == NVVM::MMALayout::row,
                 .negates = op.getScaleA() != op.getScaleB(),
                 .saturates = op.getSatfinite() == NVVM::MMAIntOverflow::satfinite};
  if (!form.intrinsic)
    emit.unsupported("with this shape and these types");
  form.accumulatesNarrowly = accumulatesNarrowly(*form.intrinsic, emit.target);
  Value accumulates = emit.constant(op.getScaleD() == NVVM::WGMMAScaleOut::one, 64);
  emit.replace(emit.collective(
      describeWgmma(form), {op.getDescriptorA(), op.getDescriptorB(), accumulates, op.getInouts()},
      op->getResultTypes()));
}

void emulate(NVVM::WgmmaGroupSyncAlignedOp, Emitter &emit) {
  emit.collective({.kind = Collective::Kind::Effect, .run = commitWgmma}, {}, {});
}

void emulate(NVVM::WgmmaWaitGroupSyncOp op, Emitter &emit) {
  auto run = [pending = op.getGroup()](CollectiveLanes &lanes) { waitForWgmma(lanes, pending); };
  emit.collective({.kind = Collective::Kind::Effect, .run = run}, {}, {});
}

/// Upstream makes plain stores of it. But the warpgroup runs it together, and programs read the
/// result with no barrier; that works on a GPU, and stays a race for the sanitizer.
void emulateStore(Operation *op, Emitter &emit) {
  emit.builder.clone(*op);
  emit.collective({.kind = Collective::Kind::Effect, .run = meetWarpgroup}, {}, {});
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<NVVM::WgmmaMmaAsyncOp>(emulate);
  table.add<NVVM::WgmmaGroupSyncAlignedOp>(emulate);
  table.add<NVVM::WgmmaWaitGroupSyncOp>(emulate);
  table.add("nvgpu.warpgroup.mma.store", emulateStore);
  // These are about registers, of which a fiber has as many as it needs.
  table.ignore({"nvvm.wgmma.fence.aligned", "nvvm.setmaxregister"});
});

} // namespace
} // namespace heddle::cpu
