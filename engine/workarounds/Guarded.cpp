#include "workarounds/Guarded.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/PrettyStackTrace.h"

using namespace mlir;

namespace heddle {
namespace {

int crashes = 0;

/// The innermost op, from `root` down, whose verification crashes.
Operation *culpritIn(Operation *root) {
  ScopedDiagnosticHandler ignore(root->getContext(), [](mlir::Diagnostic &) {});
  for (Region &region : root->getRegions())
    for (Operation &op : region.getOps())
      if (!runGuarded([&] { return verify(&op); }))
        return culpritIn(&op);
  return root;
}

bool hasOnlyZeros(Operation *op, StringRef name) {
  auto sizes = op->getAttrOfType<DenseI64ArrayAttr>(name);
  return !sizes || llvm::all_of(sizes.asArrayRef(), [](int64_t size) { return size == 0; });
}

WalkResult checkBeforehand(Operation *op) {
  if (isa<SymbolOpInterface>(op))
    if (auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
        name && name.empty())
      return op->emitOpError("has an empty name");
  // MLIR would take a context from uninitialised memory, and may then hang rather than crash.
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, memref::ExpandShapeOp,
          memref::CollapseShapeOp>(op))
    if (auto groups = op->getAttrOfType<ArrayAttr>("reassociation");
        groups && llvm::is_contained(groups, ArrayAttr::get(op->getContext(), {})))
      return op->emitOpError("has an empty group of dimensions");
  // Applying it would crash for want of a loop to return.
  if (op->getName().getStringRef() == "transform.structured.tile_using_forall" &&
      op->getNumOperands() == 1 && hasOnlyZeros(op, "static_tile_sizes") &&
      hasOnlyZeros(op, "static_num_threads"))
    return op->emitOpError("tiles no dimension; give one a size other than 0");
  return WalkResult::advance();
}

} // namespace

void enableGuards() { llvm::CrashRecoveryContext::Enable(); }

int caughtCrashes() { return crashes; }

std::optional<LogicalResult> runGuarded(function_ref<LogicalResult()> work) {
  std::optional<LogicalResult> result;
  // The parser links entries on its stack into a list of LLVM's.
  const void *trace = llvm::SavePrettyStackState();
  if (!llvm::CrashRecoveryContext().RunSafely([&] { result = work(); })) {
    llvm::RestorePrettyStackState(trace);
    ++crashes;
  }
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
  if (root->walk(checkBeforehand).wasInterrupted())
    return failure();
  std::optional<LogicalResult> result = runGuarded([&] { return verify(root); });
  if (!result)
    return culpritIn(root)->emitOpError(
        "is malformed in a way that MLIR's verifier does not check for; look for an empty list, "
        "a zero, or types that do not go together");
  return *result;
}

} // namespace heddle
