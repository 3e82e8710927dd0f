// The parsers, verifiers and printers of Heddle's own ops, types and attributes.
#include "FuzzContext.h"
#include "Fuzzer.h"

#include "dialects/Diagnostics.h"
#include "workarounds/Guarded.h"

using namespace heddle;

namespace {

mlir::OwningOpRef<mlir::ModuleOp> parseValid(const std::string &text, mlir::MLIRContext &context) {
  auto program = parseGuarded(context, text, "input");
  return program && succeeded(verifyGuarded(*program)) ? std::move(program) : nullptr;
}

} // namespace

static void fuzz(std::string_view input) {
  mlir::MLIRContext &context = fuzzContext();
  context.allowUnregisteredDialects(false);
  DiagnosticCollector ignored(&context, Code::Syntax);
  auto program = parseValid(std::string(input), context);
  for (bool isGeneric : {false, true}) {
    if (!program)
      return;
    std::string printed;
    llvm::raw_string_ostream out(printed);
    program->print(out, mlir::OpPrintingFlags().printGenericOpForm(isGeneric).assumeVerified());
    require(bool(parseValid(printed, context)), "what is printed parses and verifies");
  }
}
