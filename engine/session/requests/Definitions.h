// In a worker: how definitions join a program.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace heddle {

/// Where a gpu.func goes that was written outside any gpu.module.
inline constexpr std::string_view kDefaultKernelModule = "kernels";

class Definer {
public:
  explicit Definer(mlir::ModuleOp program);

  /// Whether `take` would leave all that the program has as it is.
  bool onlyAdds(mlir::ModuleOp definitions);
  /// Moves each op into the place of any symbol of its name, or else to the end.
  void take(mlir::ModuleOp definitions);

private:
  /// Null for a kernel, while there is no module for it.
  mlir::Operation *parentFor(mlir::Operation &definition);
  mlir::Operation *findOld(mlir::Operation &definition);

  mlir::ModuleOp program;
  mlir::SymbolTableCollection tables;
  bool hasKernels;
};

} // namespace heddle
