// From a program's IR to the Definitions that its caller keeps.
#pragma once

#include "session/protocol/Program.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// Of a top-level op, or of a kernel in the default gpu.module.
std::vector<std::string> keysOf(mlir::Operation *op);
std::vector<std::string> keysUsedBy(mlir::Operation *root);
std::vector<Symbol> symbolsOf(mlir::Operation *op);

/// Whether a function can run without this top-level op, unless it refers to it.
bool isNeededOnlyByUsers(mlir::Operation &op);

/// Takes the ops out of their program.
Definitions takeDefinitions(llvm::ArrayRef<mlir::Operation *> ops);
/// The module's own, without its ops.
Definition attributesOf(mlir::ModuleOp program);
/// Both, for all its ops.
Definitions takeProgram(mlir::ModuleOp program);

} // namespace heddle
