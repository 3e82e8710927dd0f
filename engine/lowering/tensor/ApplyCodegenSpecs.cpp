#include "dialects/Diagnostics.h"
#include "dialects/iree/Config.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

/// Scripts usually sit in a module of their own, which the name may leave out.
transform::NamedSequenceOp findScript(ModuleOp program, StringRef name) {
  transform::NamedSequenceOp found;
  program.walk([&](transform::NamedSequenceOp script) {
    if (!found && script.getSymName() == name && !script.isExternal())
      found = script;
  });
  return found;
}

/// The script has the last word, so what it leaves of the function's ops has no config.
std::optional<iree::Translation> takeScriptedTranslation(func::FuncOp function) {
  std::optional<iree::Translation> found;
  function.walk([&](Operation *op) {
    std::optional<iree::Translation> own = iree::translationOf(op);
    if (own && own->pipeline == "TransformDialectCodegen") {
      found = own;
      op->removeDiscardableAttr("compilation_info");
      op->removeDiscardableAttr("lowering_config");
      op->removeDiscardableAttr("translation_info");
    }
  });
  return found;
}

LogicalResult run(ModuleOp program) {
  SetVector<Operation *> used;
  for (auto function : llvm::to_vector(program.getOps<func::FuncOp>())) {
    std::optional<iree::Translation> translation = takeScriptedTranslation(function);
    if (!translation)
      continue;
    StringRef name = translation->codegenSpec
                         ? translation->codegenSpec.getLeafReference().getValue()
                         : StringRef(transform::TransformDialect::kTransformEntryPointSymbolName);
    transform::NamedSequenceOp script = findScript(program, name);
    if (!script)
      return emitError(function.getLoc(), Code::UnknownName)
             << "this function's pipeline runs the transform.named_sequence @" << name
             << ", but the file has none of that name";
    Location site = function.getLoc();
    if (failed(transform::applyTransforms(function, script, {}, transform::TransformOptions(),
                                          /*enforceToplevelTransformOp=*/false))) {
      InFlightDiagnostic error = emitError(script.getLoc(), Code::Pass);
      error << "the transform script failed";
      error.attachNote(site) << "it was run on this function";
      return error;
    }
    used.insert(script);
  }
  // A used entry point is erased, or apply-embedded-transform would run it again.
  for (Operation *script : used)
    if (SymbolTable::getSymbolName(script) ==
        transform::TransformDialect::kTransformEntryPointSymbolName)
      script->erase();
  return success();
}

} // namespace

const NamedPass kApplyCodegenSpecs(
    "tensor-apply-codegen-specs",
    "Run its transform script on each function whose pipeline is TransformDialectCodegen", run);

} // namespace heddle::tensors
