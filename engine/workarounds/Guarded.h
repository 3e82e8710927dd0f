// MLIR 22's parsers and verifiers crash on some ops that people pass through as they type, such as
// `permutation = [1,`. The known ones are bad reads and divisions, so a worker finishes its request
// after one, and the op gets an ordinary error. Its memory may be damaged, so it then retires.
//
// Can go when none of the ops in tests/source/test_guards.py crashes mlir-opt.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <string_view>

namespace heddle {

/// Takes over the process's fatal signals, so it is for workers alone. Until it is called, and
/// after a stack overflow, a crash ends the process.
void enableGuards();

/// How many crashes this process has caught.
int caughtCrashes();

/// Runs a parser of MLIR's. Nothing if it crashed.
std::optional<mlir::LogicalResult> runGuarded(llvm::function_ref<mlir::LogicalResult()> work);

inline constexpr std::string_view kParserCrashed =
    "this is malformed in a way that MLIR's parser does not check for; look for an empty list or "
    "a wrong type";

/// Null after an error, which goes to the context. Does not verify.
mlir::OwningOpRef<mlir::ModuleOp> parseGuarded(mlir::MLIRContext &context, std::string_view bytes,
                                               std::string_view file);

/// As mlir::verify. Also refuses a symbol with an empty name, which MLIR cannot print.
mlir::LogicalResult verifyGuarded(mlir::Operation *root);

} // namespace heddle
