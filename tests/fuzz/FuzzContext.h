#pragma once

#include "dialects/Context.h"

namespace heddle {

/// A context is slow to fill and never frees anything, so it serves a number of inputs.
inline mlir::MLIRContext &fuzzContext() {
  static std::unique_ptr<mlir::MLIRContext> context;
  static int uses = 0;
  if (uses++ % 5000 == 0) {
    context = createContext();
    context->allowUnregisteredDialects();
  }
  return *context;
}

} // namespace heddle
