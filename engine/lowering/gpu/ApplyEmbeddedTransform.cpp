#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

using namespace mlir;
using transform::TransformDialect;

namespace heddle {
namespace {

/// The script's main sequence, or else one of the older kind that has no name.
transform::TransformOpInterface findScript(ModuleOp program) {
  Operation *named = nullptr;
  Operation *unnamed = nullptr;
  program.walk([&](ModuleOp module) {
    for (auto sequence : module.getOps<transform::NamedSequenceOp>())
      if (!named && sequence.getSymName() == TransformDialect::kTransformEntryPointSymbolName)
        named = sequence;
    for (auto sequence : module.getOps<transform::SequenceOp>())
      unnamed = unnamed ? unnamed : sequence;
  });
  return dyn_cast_or_null<transform::TransformOpInterface>(named ? named : unnamed);
}

void eraseScripts(ModuleOp module) {
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    auto nested = dyn_cast<ModuleOp>(op);
    if (nested)
      eraseScripts(nested);
    if (nested ? nested.getBody()->empty() : isa_and_nonnull<TransformDialect>(op.getDialect()))
      op.erase();
  }
  module->removeAttr(TransformDialect::kWithNamedSequenceAttrName);
}

/// A file with a payload module beside its script's module is then that payload.
void unwrapOnlyModule(ModuleOp program) {
  Block &body = *program.getBody();
  if (!llvm::hasSingleElement(body) || !isa<ModuleOp>(body.front()))
    return;
  auto payload = cast<ModuleOp>(body.front());
  for (NamedAttribute attribute : payload->getDiscardableAttrs())
    program->setAttr(attribute.getName(), attribute.getValue());
  body.getOperations().splice(body.end(), payload.getBody()->getOperations());
  payload.erase();
}

LogicalResult run(ModuleOp program) {
  if (transform::TransformOpInterface script = findScript(program))
    if (failed(transform::applyTransforms(program, script, {}, transform::TransformOptions(),
                                          /*enforceToplevelTransformOp=*/false)))
      return emitError(script.getLoc(), Code::Pass) << "the transform script failed";
  eraseScripts(program);
  unwrapOnlyModule(program);
  return success();
}

} // namespace

const NamedPass kApplyEmbeddedTransform("apply-embedded-transform",
                                        "Apply the file's own transform script, and remove it",
                                        run);

} // namespace heddle
