#include "dialects/Search.h"
#include "lowering/host/HostLowering.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {

OwningOpRef<ModuleOp> extractHostCode(ModuleOp program, ArrayRef<Operation *> roots) {
  auto usedOnHost = [](Operation *op) {
    return isa<gpu::LaunchFuncOp>(op) ? SymbolNames() : symbolsNamedBy(op);
  };
  OwningOpRef<ModuleOp> host = ModuleOp::create(program.getLoc());
  for (Operation *symbol : reachableFrom(roots, program, usedOnHost))
    host->push_back(symbol->clone());
  return host;
}

} // namespace heddle
