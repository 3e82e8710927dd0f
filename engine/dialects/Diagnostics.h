// The bridge between MLIR's diagnostics and Heddle's.
#pragma once

#include "support/Diagnostic.h"

#include "mlir/IR/Diagnostics.h"

namespace heddle {

/// Like MLIR's functions of the same names, with a stable code attached.
mlir::InFlightDiagnostic emitError(mlir::Location location, Code code);
mlir::InFlightDiagnostic emitWarning(mlir::Location location, Code code);
mlir::InFlightDiagnostic emitRemark(mlir::Location location, Code code);

/// The place in the user's text that a location stands for. Line 0 if it has none.
SourceRange sourceRange(mlir::Location location);

/// Gathers what a context reports for as long as it lives.
class DiagnosticCollector {
public:
  /// Upstream's diagnostics have no code, and get `fallback`.
  DiagnosticCollector(mlir::MLIRContext *context, Code fallback);

  Diagnostics take() { return std::exchange(gathered, {}); }
  /// Throws what was gathered if `result` is a failure.
  void require(mlir::LogicalResult result);

private:
  Diagnostics gathered;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace heddle
