#include "source/Parse.h"

#include "dialects/Diagnostics.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace heddle {

OwningOpRef<ModuleOp> parseProgram(MLIRContext &context, std::string_view text,
                                   std::string_view file) {
  DiagnosticCollector syntax(&context, Code::Syntax);
  ParserConfig unverified(&context, /*verifyAfterParse=*/false);
  // The lexer needs a final NUL.
  auto program = parseSourceString<ModuleOp>(std::string(text), unverified, file);
  syntax.require(success(bool(program)));
  DiagnosticCollector(&context, Code::InvalidIr).require(verify(*program));
  return program;
}

} // namespace heddle
