#include "dialects/Search.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {

bool holds(Operation *root, function_ref<bool(Operation *)> matches) {
  return root->walk([&](Operation *op) -> WalkResult { return failure(matches(op)); })
      .wasInterrupted();
}

bool holdsDialect(Operation *root, StringRef name) {
  return holds(root, [&](Operation *op) { return op->getName().getDialectNamespace() == name; });
}

std::string textOf(Operation *op, bool withLocations) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream,
            OpPrintingFlags().printGenericOpForm().useLocalScope().enableDebugInfo(withLocations));
  return text;
}

llvm::StringSet<> symbolsNamedIn(Operation *root) {
  llvm::StringSet<> names;
  root->walk([&](Operation *op) { names.insert_range(symbolsNamedBy(op)); });
  return names;
}

bool isDeviceCode(Operation *op) {
  return op->getParentOfType<gpu::LaunchOp>() || op->getParentOfType<gpu::GPUModuleOp>();
}

SymbolNames symbolsNamedBy(Operation *op) {
  SymbolNames names;
  op->getAttrDictionary().walk<WalkOrder::PreOrder>([&](SymbolRefAttr reference) {
    names.push_back(reference.getRootReference());
    return WalkResult::skip();
  });
  return names;
}

SetVector<Operation *> reachableFrom(ArrayRef<Operation *> roots, Operation *table,
                                     function_ref<SymbolNames(Operation *)> namesUsedBy) {
  SymbolTable symbols(table);
  SetVector<Operation *> reached(roots.begin(), roots.end());
  for (size_t next = 0; next < reached.size(); ++next)
    reached[next]->walk([&](Operation *op) {
      for (StringRef name : namesUsedBy(op))
        if (Operation *used = symbols.lookup(name))
          reached.insert(used);
    });
  return reached;
}

} // namespace heddle
