#include "session/requests/Definitions.h"

#include "dialects/Diagnostics.h"
#include "source/units/Unit.h"
#include "strings/Text.h"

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

Definer::Definer(ModuleOp program)
    : program(program), hasKernels(!program.getOps<gpu::GPUModuleOp>().empty()) {}

Operation *Definer::parentFor(Operation &definition) {
  if (!isa<gpu::GPUFuncOp>(definition))
    return program;
  return tables.getSymbolTable(program).lookup<gpu::GPUModuleOp>(kDefaultKernelModule);
}

Operation *Definer::findOld(Operation &definition) {
  Operation *parent = parentFor(definition);
  StringAttr name = symbolNameOf(&definition);
  return parent && name ? tables.lookupSymbolIn(parent, name) : nullptr;
}

bool Definer::onlyAdds(ModuleOp definitions) {
  for (NamedAttribute attribute : definitions->getDiscardableAttrs())
    if (attribute.getName() != gpu::GPUDialect::getContainerModuleAttrName())
      return false;
  return llvm::none_of(*definitions.getBody(), [&](Operation &op) { return findOld(op); });
}

void Definer::take(ModuleOp definitions) {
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
      tables.getSymbolTable(program).insert(
          gpu::GPUModuleOp::create(builder, op.getLoc(), kDefaultKernelModule));
    }
    Operation *parent = parentFor(op), *old = findOld(op);
    if (onlyDeclares(op, old))
      continue;
    SymbolTable &table = tables.getSymbolTable(parent);
    Block &body = parent->getRegion(0).front();
    op.moveBefore(&body, old ? old->getIterator() : body.end());
    if (old) {
      tables.invalidateSymbolTable(old);
      table.erase(old);
    }
    if (symbolNameOf(&op))
      table.insert(&op);
    hasKernels |= isa<gpu::GPUModuleOp, gpu::GPUFuncOp>(op);
  }
  if (hasKernels)
    program->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                     UnitAttr::get(program.getContext()));
}

} // namespace heddle
