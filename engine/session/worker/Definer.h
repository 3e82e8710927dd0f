// How definitions join a program.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace heddle {

class Definer {
public:
  explicit Definer(mlir::ModuleOp program) : program(program) {}

  /// Moves each op into the place of any symbol of its name, or else to the end. Returns those
  /// that it moved, and any gpu.module that it made for them.
  llvm::SmallVector<mlir::Operation *> take(mlir::ModuleOp definitions);

private:
  /// Null for a kernel, while there is no module for it.
  mlir::Operation *parentFor(mlir::Operation &definition);

  mlir::ModuleOp program;
  mlir::SymbolTableCollection tables;
};

} // namespace heddle
