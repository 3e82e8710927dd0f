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

} // namespace heddle
