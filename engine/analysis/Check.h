// Static checks: what `heddle check` and the editor find without running anything.
//
// A check is one function in a file of its own. It is shown every op that has passed its verifier,
// and reports with heddle::emitError and its kin, or with `report` where it has a fix or a narrower
// range. Ops around it may be holes, and a symbol may be missing. Its findings are cached with the
// unit, so it may look at the op's own function, the heads of the modules around it, what it names
// by symbol or alias, and the launches of its kernel. A false error is worse than a missed one.
#pragma once

#include "analysis/Document.h"

namespace heddle {

/// Where an attribute's entry is written. The value is empty for a key that stands alone.
struct EntryText {
  SourceRange key, value;
};

struct CheckContext {
  Document &document;
  const Unit &unit;
  Diagnostics &findings;

  void report(Diagnostic diagnostic) const { findings.push_back(std::move(diagnostic)); }

  /// Finds each name of the path in turn, inside the value of the one before, starting from the
  /// op's text and following aliases. {"lowering_config", "workgroup"} gives `workgroup = [64, 64]`
  /// wherever the config is written. Where a name is missing, gives the last one that was found,
  /// or else the op's name.
  EntryText findEntry(mlir::Operation *op, llvm::ArrayRef<std::string_view> path) const;

  /// Where an operand of the op is written, or else the op's name.
  SourceRange rangeOfOperand(mlir::Operation *op, mlir::Value operand) const;
};

/// Defined at namespace scope, adds a check.
struct CheckRegistration {
  explicit CheckRegistration(void (*check)(mlir::Operation *op, const CheckContext &context));
};

Diagnostics runChecks(Document &document, const Unit &unit);

} // namespace heddle
