// The MLIR context that all of Heddle works in.
#pragma once

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/MLIRContext.h"

#include <memory>

namespace heddle {

/// A single-threaded context that can load every upstream dialect and Heddle's own.
std::unique_ptr<mlir::MLIRContext> createContext();

/// Defined at namespace scope, adds a dialect or an extension to every context.
struct DialectRegistration {
  explicit DialectRegistration(void (*addTo)(mlir::DialectRegistry &));
};

/// For the end of a message about an unknown dialect: the way to one that runs, if there is any.
const char *adviceOnDialect(llvm::StringRef name);

} // namespace heddle
