// What makes one of IREE's configs wrong for its op or its target.
//
// IREE checks little of this before a pass crashes or fails to distribute. An error here is a
// config that breaks a rule of its pipeline; a warning is an entry that IREE would ignore. The
// limits that a tuner puts on its search are neither.
#pragma once

#include "support/Diagnostic.h"

#include "mlir/IR/Operation.h"

namespace heddle {
struct Target;
}

namespace heddle::iree {

/// An attribute's entry, as the names that lead to it from an op.
struct Entry {
  mlir::Operation *op = nullptr;
  std::vector<std::string> path;

  Entry operator/(llvm::StringRef key) const {
    Entry inner = *this;
    inner.path.push_back(key.str());
    return inner;
  }
};

struct ConfigFinding {
  Entry entry;
  Severity severity = Severity::Error;
  Code code = Code::LoweringConfig;
  std::string message;
  /// Text that would cure it, if any. Where the key is at fault, that replaces the key, or the
  /// whole entry if it holds an `=`.
  std::string replacement;
  bool blamesKey = false;
};

/// For one verified op, without those inside it. The limits are those of the #iree_gpu.target
/// around the op, or else of `target`. With neither, only the rules that need none are applied.
std::vector<ConfigFinding> findConfigProblems(mlir::Operation *op, const Target *target);

/// Emits the findings for all of `root`, as the pass check-configs{target=...} does.
mlir::LogicalResult checkConfigs(mlir::Operation *root, const Target &target);

} // namespace heddle::iree
