// The kernels of a call as their author wrote them: lines, calls and names.
#pragma once

#include "lowering/observe/Probes.h"
#include "support/Diagnostic.h"

#include "mlir/IR/Dominance.h"

#include <map>

namespace heddle::debugger {

/// The calls that lead to a location, from the kernel's own line inwards.
using Frames = std::vector<SourceRange>;
Frames framesOf(mlir::Location location);

/// How many frames, from the outermost, are on the same lines.
size_t commonDepth(const Frames &first, const Frames &second);

class Source {
public:
  /// `texts` are by the names that locations have for them.
  Source(const observe::Subject &subject, const std::map<std::string, std::string> &texts);

  mlir::Operation *op(int statement) const { return subject.statements[statement]; }
  int statementCount() const { return subject.statements.size(); }
  const Frames &frames(int statement) const { return framesByStatement[statement]; }
  /// Terminators, and the ops that stand for a launch's ids, are no place to stop.
  bool isVisible(int statement) const;
  std::optional<int> numberOf(mlir::Value value) const;

  /// With its `%`. Empty if it has none.
  std::string nameOf(mlir::Value value) const { return firstNames.lookup(value); }
  bool hasName(const std::string &name) const;
  /// The values that have names before a statement, in the frame at `depth`. In program order.
  std::vector<std::pair<std::string, mlir::Value>> scope(int statement, size_t depth) const;
  /// In the innermost frame that has the name. Null if none has.
  mlir::Value find(const std::string &name, int statement) const;

private:
  struct Named : observe::Subject::Name {
    std::string text;
    Frames frames;
  };

  const observe::Subject &subject;
  std::vector<Frames> framesByStatement;
  std::vector<Named> names;
  llvm::DenseMap<mlir::Value, std::string> firstNames;
  mlir::DominanceInfo dominance;
  /// A condition asks for each thread.
  mutable std::map<std::pair<int, std::string>, mlir::Value> found;
};

} // namespace heddle::debugger
