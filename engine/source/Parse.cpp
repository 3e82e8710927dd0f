#include "source/Parse.h"

#include "dialects/Diagnostics.h"
#include "source/SourceFile.h"
#include "source/text/Encoding.h"
#include "workarounds/Guarded.h"
#include "workarounds/NamedStructs.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace heddle {
namespace {

/// Every error of a text that does not parse or verify, as the editor would show them.
Diagnostics allErrors(MLIRContext &context, const std::string &text, std::string_view file) {
  bool allowed = context.allowsUnregisteredDialects();
  context.allowUnregisteredDialects();
  llvm::scope_exit restore([&] { context.allowUnregisteredDialects(allowed); });
  SourceFile source(context, std::string(file), /*hasChunks=*/false);
  source.update(text);
  Diagnostics all = source.diagnostics();
  // With nothing else wrong, it is their own syntax that MLIR could not read.
  bool areAtFault = !allowed || !hasErrors(all);
  for (Diagnostic &diagnostic : all)
    if (diagnostic.code == Code::UnknownDialect && areAtFault) {
      diagnostic.severity = Severity::Error;
      auto [cause, consequence] = StringRef(diagnostic.message).split(", so ");
      size_t advice = std::min(consequence.find(';'), consequence.size());
      diagnostic.message = (cause + consequence.drop_front(advice)).str();
    }
  return all;
}

} // namespace

OwningOpRef<ModuleOp> parseProgram(MLIRContext &context, std::string_view bytes,
                                   std::string_view file) {
  bool isText = !isBytecode(bytes);
  std::string text = decodeSource(bytes, file);
  if (isText)
    if (Diagnostics errors = SourceFile(context, std::string(file), false).exceededLimits(text);
        !errors.empty())
      throw Error(std::move(errors));

  hasParsedNamedStructs = hasParsedNamedStructs || namesStructs(text);
  DiagnosticCollector syntax(&context, isText ? Code::Syntax : Code::File);
  OwningOpRef<ModuleOp> program = parseGuarded(context, text, file);
  Diagnostics first = syntax.take();
  if (program) {
    DiagnosticCollector invalid(&context, Code::InvalidIr);
    if (succeeded(verifyGuarded(*program)))
      return program;
    first = invalid.take();
  }
  if (isText)
    if (Diagnostics all = allErrors(context, text, file); hasErrors(all))
      throw Error(std::move(all));
  throw Error(std::move(first));
}

std::string printStored(ModuleOp module) {
  // Only the generic form is sure to parse back to the same IR.
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().printGenericOpForm().enableDebugInfo());
  return text;
}

OwningOpRef<ModuleOp> parseStored(MLIRContext &context, const std::string &text) {
  hasParsedNamedStructs = hasParsedNamedStructs || namesStructs(text);
  DiagnosticCollector diagnostics(&context, Code::Internal);
  auto module =
      parseSourceString<ModuleOp>(text, ParserConfig(&context, /*verifyAfterParse=*/false));
  diagnostics.require(success(bool(module)));
  return module;
}

} // namespace heddle
