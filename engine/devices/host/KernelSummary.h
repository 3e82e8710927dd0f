// What a launch needs to know about a kernel's body. A process that gets its machine code from
// elsewhere can be given that instead of the body.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

struct KernelSummary {
  int64_t staticSharedBytes = 0;
  /// It prints or asserts, so the host notices when it runs.
  bool speaks = true;
  /// For each argument. Empty if that is not known.
  llvm::SmallVector<bool> mayWrite;
};

KernelSummary summarize(mlir::Operation *kernel);

/// A copy in which each kernel has a summary and an empty body. It is not valid IR.
mlir::OwningOpRef<mlir::ModuleOp> withoutKernelBodies(mlir::ModuleOp program);

} // namespace heddle
