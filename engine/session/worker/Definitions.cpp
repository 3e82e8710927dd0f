#include "session/worker/Definitions.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"
#include "dialects/iree/Config.h"
#include "lowering/Passes.h"
#include "lowering/iree/ops/Lowerings.h"
#include "lowering/tensor/Placement.h"
#include "session/worker/Programs.h"
#include "source/Parse.h"
#include "source/units/Unit.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace heddle {
namespace {

/// A dispatch is written with no parameters, and is called with its bindings and constants.
Type typeForCallers(FunctionOpInterface function) {
  auto dispatch = dyn_cast<func::FuncOp>(*function);
  if (!dispatch || !holdsDialect(dispatch, "hal"))
    return function.getFunctionType();
  loadLoweringDialects(*function.getContext());
  OwningOpRef<func::FuncOp> bound = dispatch.clone();
  DiagnosticCollector ignored(function.getContext(), Code::Unsupported);
  (void)iree::bindArguments(*bound);
  return bound->getFunctionType();
}

Symbol describeSymbol(Operation *op) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
  bool isTritons = op->getName().getStringRef() == "tt.func";
  const char *kind = isTritons ? (cast<SymbolOpInterface>(op).isPublic() ? "kernel" : "other")
                     : kernel && kernel.isKernel()                   ? "kernel"
                     : function && !kernel && !function.isExternal() ? "function"
                                                                     : "other";
  return {(kernel ? symbolNameOf(op->getParentOp()).str() + "::" : "") + symbolNameOf(op).str(),
          kind, op->getName().getStringRef().str(),
          function ? debugString(typeForCallers(function)) : "", sourceRange(op->getLoc())};
}

Definition takeTogether(ArrayRef<Operation *> ops) {
  Definition definition;
  OwningOpRef<ModuleOp> holder = ModuleOp::create(UnknownLoc::get(ops[0]->getContext()));
  for (Operation *op : ops) {
    llvm::append_range(definition.keys, keysOf(op));
    llvm::append_range(definition.uses, keysUsedBy(op));
    llvm::append_range(definition.symbols, symbolsOf(op));
    definition.isAlwaysNeeded |= !isNeededOnlyByUsers(*op) || impliedTarget(op);
    definition.hasOwnKernels |= tensors::hasOwnKernels(op);
    op->moveBefore(holder->getBody(), holder->end());
  }
  definition.text = printStored(*holder);
  return definition;
}

} // namespace

std::vector<std::string> keysOf(Operation *op) {
  StringAttr name = symbolNameOf(op);
  if (!name)
    return {};
  std::vector<std::string> keys{(isa<gpu::GPUFuncOp>(op) ? "::" : "@") + name.str()};
  if (isa<gpu::GPUModuleOp>(op) && name.getValue() == StringRef(kDefaultKernelModule))
    for (auto kernel : op->getRegion(0).getOps<gpu::GPUFuncOp>())
      keys.push_back(keysOf(kernel).front());
  return keys;
}

std::vector<std::string> keysUsedBy(Operation *root) {
  std::set<std::string> keys;
  if (isa<gpu::GPUFuncOp>(root))
    keys.insert(concat("@", kDefaultKernelModule));
  root->walk([&](Operation *op) {
    op->getAttrDictionary().walk<WalkOrder::PreOrder>([&](SymbolRefAttr name) {
      keys.insert({"@" + name.getRootReference().str(), "::" + name.getLeafReference().str()});
      return WalkResult::skip();
    });
    if (auto ukernel = iree::ukernelOf(op))
      keys.insert("@" + std::string(ukernel->name));
  });
  return {keys.begin(), keys.end()};
}

std::vector<Symbol> symbolsOf(Operation *op) {
  if (!isa<SymbolOpInterface>(op) || !symbolNameOf(op))
    return {};
  std::vector<Symbol> symbols{describeSymbol(op)};
  if (auto kernels = dyn_cast<gpu::GPUModuleOp>(op))
    for (auto kernel : kernels.getOps<gpu::GPUFuncOp>())
      symbols.push_back(describeSymbol(kernel));
  for (func::FuncOp dispatch : dispatchesIn(op))
    symbols.push_back(describeSymbol(dispatch));
  return symbols;
}

bool isNeededOnlyByUsers(Operation &op) { return isa<FunctionOpInterface, gpu::GPUModuleOp>(op); }

Definitions takeDefinitions(ArrayRef<Operation *> ops) {
  // A module's body is a graph, whose ops may use each other's results.
  if (llvm::any_of(ops, [](Operation *op) { return !op->use_empty(); }))
    return {takeTogether(ops)};
  // Backwards, so that a kernel leaves its gpu.module before that is printed.
  Definitions definitions(ops.size());
  for (size_t index = ops.size(); index-- > 0;)
    definitions[index] = takeTogether(ops[index]);
  return definitions;
}

Definition attributesOf(ModuleOp program) {
  OwningOpRef<ModuleOp> shell = ModuleOp::create(program.getLoc());
  shell.get()->setAttrs(program->getAttrDictionary());
  return {{std::string(kModuleKey)}, printStored(*shell)};
}

Definitions takeProgram(ModuleOp program) {
  Definitions all{attributesOf(program)};
  llvm::append_range(all, takeDefinitions(to_vector(make_pointer_range(*program.getBody()))));
  return all;
}

} // namespace heddle
