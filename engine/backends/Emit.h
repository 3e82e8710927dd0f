// A program in one of the output formats.
#pragma once

#include "backends/Formats.h"
#include "hardware/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

bool canEmit(const Target &target, const OutputFormat &format);

struct Emitted {
  std::string code;
  /// Of the lowering.
  Diagnostics warnings;
};

/// Lowers `program`, in place. Throws its errors.
Emitted emit(mlir::ModuleOp program, const Target &target, const OutputFormat &format,
             bool lineMarkers);

} // namespace heddle
