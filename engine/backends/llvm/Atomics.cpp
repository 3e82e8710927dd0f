#include "backends/llvm/Atomics.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace heddle {

void fenceAtomicUpdates(Operation *module) {
  module->walk([](LLVM::AtomicRMWOp update) {
    using enum LLVM::AtomicOrdering;
    LLVM::AtomicOrdering ordering = update.getOrdering();
    StringRef scope = update.getSyncscope().value_or("");
    if (ordering == monotonic || scope == "singlethread")
      return;
    // NVPTX refuses a fence with another target's scope.
    if (!llvm::is_contained<StringRef>({"block", "cluster", "device"}, scope))
      scope = "";
    OpBuilder builder(update);
    if (ordering != acquire)
      LLVM::FenceOp::create(builder, update.getLoc(), ordering == seq_cst ? seq_cst : release,
                            scope);
    builder.setInsertionPointAfter(update);
    if (ordering != release)
      LLVM::FenceOp::create(builder, update.getLoc(), acquire, scope);
    update.setOrdering(monotonic);
  });
}

} // namespace heddle
