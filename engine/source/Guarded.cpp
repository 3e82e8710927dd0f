#include "source/Guarded.h"

#include "source/units/Unit.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/PrettyStackTrace.h"

using namespace mlir;

namespace heddle {
namespace {

/// The innermost op, from `root` down, whose verification crashes.
Operation *culpritIn(Operation *root) {
  ScopedDiagnosticHandler ignore(root->getContext(), [](mlir::Diagnostic &) {});
  for (Region &region : root->getRegions())
    for (Operation &op : region.getOps())
      if (!runGuarded([&] { return verify(&op); }))
        return culpritIn(&op);
  return root;
}

} // namespace

void enableGuards() { llvm::CrashRecoveryContext::Enable(); }

std::optional<LogicalResult> runGuarded(function_ref<LogicalResult()> work) {
  std::optional<LogicalResult> result;
  // The parser links entries on its stack into a list of LLVM's.
  const void *trace = llvm::SavePrettyStackState();
  if (!llvm::CrashRecoveryContext().RunSafely([&] { result = work(); }))
    llvm::RestorePrettyStackState(trace);
  return result;
}

OwningOpRef<ModuleOp> parseGuarded(MLIRContext &context, std::string_view bytes,
                                   std::string_view file) {
  OwningOpRef<ModuleOp> program;
  if (!runGuarded([&] {
        program = parseSourceString<ModuleOp>(bytes, {&context, /*verifyAfterParse=*/false}, file);
        return success();
      }))
    mlir::emitError(FileLineColLoc::get(&context, file, 0, 0), kParserCrashed);
  return program;
}

LogicalResult verifyGuarded(Operation *root) {
  std::optional<LogicalResult> result = runGuarded([&] { return verify(root); });
  if (!result)
    return culpritIn(root)->emitOpError(
        "is malformed in a way that MLIR's verifier does not check for; look for an empty list, "
        "a zero, or types that do not go together");
  auto requireName = [](SymbolOpInterface symbol) -> WalkResult {
    if (StringAttr name = symbolNameOf(symbol); name && name.empty())
      return symbol.emitOpError("has an empty name");
    return WalkResult::advance();
  };
  return failure(failed(*result) || root->walk(requireName).wasInterrupted());
}

} // namespace heddle
