// A program in one of the forms that `heddle compile --emit` offers.
#pragma once

#include "support/Diagnostic.h"

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace heddle {

struct Target;

enum class EmitFormat : uint8_t { Tiles, Threads, Llvm, Ptx, Cubin, Isa, Hsaco, Spirv };

struct EmitOptions {
  /// Puts each line of the user's source, as file and line, before the assembly that it became.
  bool lineMarkers = false;
  /// If given, gets the warnings and remarks of the lowering.
  Diagnostics *warnings = nullptr;
};

/// Lowers `program`, in place, and returns the text or bytes. Throws its errors.
std::string emit(mlir::ModuleOp program, const Target &target, EmitFormat format,
                 const EmitOptions &options = {});

} // namespace heddle
