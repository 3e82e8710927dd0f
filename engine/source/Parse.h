// Text to IR, for compiling and running.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <string_view>

namespace heddle {

/// Parses and verifies a whole program, whose locations will name `file`. Takes bytecode, or text
/// in any encoding that decodeSource reads. Throws all its errors, as the editor would show them.
mlir::OwningOpRef<mlir::ModuleOp> parseProgram(mlir::MLIRContext &context, std::string_view bytes,
                                               std::string_view file);

/// Valid IR as text that only Heddle reads, with each op's location, and back.
std::string printStored(mlir::ModuleOp module);
mlir::OwningOpRef<mlir::ModuleOp> parseStored(mlir::MLIRContext &context, const std::string &text);

} // namespace heddle
