#include "dialects/Diagnostics.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

namespace heddle {
namespace {

InFlightDiagnostic withCode(InFlightDiagnostic diagnostic, Code code) {
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringRef(codeInfo(code).name));
  return diagnostic;
}

Code codeOf(mlir::Diagnostic &diagnostic, Code fallback) {
  for (const DiagnosticArgument &entry : diagnostic.getMetadata())
    if (entry.getKind() == DiagnosticArgument::DiagnosticArgumentKind::String)
      return findCode(entry.getAsString()).value_or(fallback);
  return fallback;
}

Severity severityOf(const mlir::Diagnostic &diagnostic) {
  switch (diagnostic.getSeverity()) {
  case DiagnosticSeverity::Error:
    return Severity::Error;
  case DiagnosticSeverity::Warning:
    return Severity::Warning;
  default:
    return Severity::Remark;
  }
}

} // namespace

InFlightDiagnostic emitError(Location location, Code code) {
  return withCode(mlir::emitError(location), code);
}

InFlightDiagnostic emitWarning(Location location, Code code) {
  return withCode(mlir::emitWarning(location), code);
}

InFlightDiagnostic emitRemark(Location location, Code code) {
  return withCode(mlir::emitRemark(location), code);
}

SourceRange sourceRange(Location location) {
  auto place = location->findInstanceOf<FileLineColRange>();
  if (!place)
    return {};
  return {place.getFilename().str(),
          {int(place.getStartLine()), int(place.getStartColumn())},
          {int(place.getEndLine()), int(place.getEndColumn())}};
}

DiagnosticCollector::DiagnosticCollector(MLIRContext *context, Code fallback)
    : handler(context, [this, fallback](mlir::Diagnostic &reported) {
        Diagnostic diagnostic{severityOf(reported), codeOf(reported, fallback), reported.str(),
                              sourceRange(reported.getLocation())};
        for (mlir::Diagnostic &note : reported.getNotes())
          diagnostic.notes.push_back({note.str(), sourceRange(note.getLocation())});
        // A kernel and its specialised kernels report the same diagnostics.
        if (!llvm::is_contained(gathered, diagnostic))
          gathered.push_back(std::move(diagnostic));
        return success();
      }) {}

void DiagnosticCollector::require(LogicalResult result) {
  if (failed(result))
    throw Error(take());
}

} // namespace heddle
