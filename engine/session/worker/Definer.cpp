#include "session/worker/Definer.h"

#include "dialects/Diagnostics.h"
#include "session/protocol/Program.h"
#include "source/units/Unit.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace heddle {
namespace {

/// A declaration says that the function is defined elsewhere, which it is.
bool onlyDeclares(Operation &definition, Operation *old) {
  auto function = dyn_cast<FunctionOpInterface>(definition);
  auto oldFunction = dyn_cast_if_present<FunctionOpInterface>(old);
  return function && oldFunction && function.isExternal() && !oldFunction.isExternal();
}

} // namespace

Operation *Definer::parentFor(Operation &definition) {
  if (!isa<gpu::GPUFuncOp>(definition))
    return program;
  return tables.getSymbolTable(program).lookup<gpu::GPUModuleOp>(kDefaultKernelModule);
}

SmallVector<Operation *> Definer::take(ModuleOp definitions) {
  SmallVector<Operation *> taken;
  for (NamedAttribute attribute : definitions->getDiscardableAttrs())
    program->setDiscardableAttr(attribute.getName(), attribute.getValue());
  for (Operation &op : llvm::make_early_inc_range(*definitions.getBody())) {
    if (!parentFor(op)) {
      if (tables.getSymbolTable(program).lookup(kDefaultKernelModule))
        throw Error(Code::InvalidIr,
                    concat("this kernel needs a gpu.module, since '", kDefaultKernelModule,
                           "' is the name of something else"),
                    sourceRange(op.getLoc()));
      OpBuilder builder(program.getContext());
      taken.push_back(gpu::GPUModuleOp::create(builder, op.getLoc(), kDefaultKernelModule));
      tables.getSymbolTable(program).insert(taken.back());
    }
    Operation *parent = parentFor(op);
    StringAttr name = symbolNameOf(&op);
    Operation *old = name ? tables.lookupSymbolIn(parent, name) : nullptr;
    if (onlyDeclares(op, old))
      continue;
    SymbolTable &table = tables.getSymbolTable(parent);
    Block &body = parent->getRegion(0).front();
    op.moveBefore(&body, old ? old->getIterator() : body.end());
    if (old) {
      llvm::erase_if(taken, [&](Operation *each) { return old->isAncestor(each); });
      tables.invalidateSymbolTable(old);
      table.erase(old);
    }
    if (name)
      table.insert(&op);
    taken.push_back(&op);
  }
  return taken;
}

} // namespace heddle
