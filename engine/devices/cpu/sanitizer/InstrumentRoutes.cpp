#include "devices/cpu/sanitizer/Hooks.h"
#include "devices/cpu/sanitizer/Instrument.h"
#include "dialects/gpu/NewerOps.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// The barriers, the ops around them, the calls of those that are functions, and so on.
SetVector<Operation *> opsThatLeadToBarriers(ModuleOp module) {
  SetVector<Operation *> found;
  llvm::StringMap<SmallVector<Operation *>> callsOf;
  module.walk([&](Operation *op) {
    if (isa<gpu::BarrierOp, ScopedBarrierOp, amdgpu::LDSBarrierOp>(op))
      found.insert(op);
    else if (auto call = dyn_cast<func::CallOp>(op))
      callsOf[call.getCallee()].push_back(op);
  });
  for (size_t next = 0; next < found.size(); ++next) {
    if (auto function = dyn_cast<FunctionOpInterface>(found[next]))
      found.insert_range(callsOf[function.getName()]);
    else
      found.insert(found[next]->getParentOp());
  }
  return found;
}

} // namespace

void trackRoutes(ModuleOp module, Compilation &compilation, const LLVMTypeConverter &converter) {
  for (Operation *op : opsThatLeadToBarriers(module)) {
    // Not loops of branches: there, a thread that spins may share its loop with the barrier.
    if (!isa<func::CallOp, scf::ForOp, scf::WhileOp>(op))
      continue;
    Emitter emit(compilation, converter, op);
    emit.call(enterStep, int64_t{compilation.siteOf(op->getLoc())});
    emit.builder.setInsertionPointAfter(op);
    emit.call(leaveStep);
    if (op->getNumRegions()) {
      emit.builder.setInsertionPointToStart(&op->getRegion(0).front());
      emit.call(beginIteration);
    }
  }
}

} // namespace heddle::cpu
