#include "source/OwnDialects.h"

#include "dialects/Diagnostics.h"
#include "source/Parse.h"
#include "source/units/Unit.h"
#include "strings/Text.h"

#include "mlir/Dialect/IRDL/IR/IRDL.h"
#include "mlir/Dialect/IRDL/IRDLLoading.h"

using namespace mlir;

namespace heddle {

OwnDefinitions loadOwnDialects(MLIRContext &context, std::string_view text, std::string_view file) {
  OwningOpRef<ModuleOp> module = parseProgram(context, text, file);
  OwnDefinitions definitions;
  for (Operation &op : *module->getBody()) {
    auto dialect = dyn_cast<irdl::DialectOp>(op);
    if (!dialect || isKnownDialect(context, dialect.getName()))
      throw Error(Code::InvalidIr,
                  dialect ? concat("there is a dialect '", dialect.getName().str(), "' already")
                          : "expected an irdl.dialect",
                  sourceRange(op.getLoc()));
    for (Operation &member : dialect.getOps())
      if (StringAttr name = symbolNameOf(&member)) {
        const char *sigil = isa<irdl::TypeOp>(member)        ? "!"
                            : isa<irdl::AttributeOp>(member) ? "#"
                                                             : "";
        llvm::raw_string_ostream stream(
            definitions[concat(sigil, dialect.getName().str(), ".", name.str())]);
        member.print(stream, OpPrintingFlags().useLocalScope());
      }
  }
  DiagnosticCollector diagnostics(&context, Code::InvalidIr);
  diagnostics.require(irdl::loadDialects(*module));
  return definitions;
}

} // namespace heddle
