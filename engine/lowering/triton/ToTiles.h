// From Triton's kernels to tile kernels.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace heddle {
struct Target;
}

namespace heddle::tt {

struct TranslationOptions {
  /// The kernels tell the sanitizer of masked values and of offsets that overflow.
  bool sanitize = false;
  /// Where the module does not give "ttg.num-warps", a launch does. Otherwise it is 4.
  bool waitsForLaunch = false;
  /// The values keep their Python names, for the debugger.
  bool keepsNames = false;
};

/// Replaces each public tt.func by a gpu.func of its name, in the gpu.module @triton.
mlir::LogicalResult translateToTiles(mlir::ModuleOp program, const Target &target,
                                     TranslationOptions options = {});

} // namespace heddle::tt
