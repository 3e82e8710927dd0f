// Text to IR, for compiling and running.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <string_view>

namespace heddle {

/// Parses and verifies a whole program, whose locations will name `file`. Throws its errors.
mlir::OwningOpRef<mlir::ModuleOp> parseProgram(mlir::MLIRContext &context, std::string_view text,
                                               std::string_view file);

} // namespace heddle
