#include "lowering/host/HostLowering.h"

using namespace mlir;

namespace heddle {

OwningOpRef<ModuleOp> extractHostCode(ModuleOp program, ArrayRef<Operation *> roots) {
  SymbolTable symbols(program);
  SetVector<Operation *> reached(roots.begin(), roots.end());
  for (size_t next = 0; next < reached.size(); ++next)
    reached[next]->walk([&](Operation *op) {
      if (isa<gpu::LaunchFuncOp>(op))
        return;
      op->getAttrDictionary().walk([&](FlatSymbolRefAttr reference) {
        if (Operation *symbol = symbols.lookup(reference.getAttr()))
          reached.insert(symbol);
      });
    });
  OwningOpRef<ModuleOp> host = ModuleOp::create(program.getLoc());
  for (Operation *symbol : reached)
    host->push_back(symbol->clone());
  return host;
}

} // namespace heddle
