// Between a function's MLIR types and the arguments that a caller has.
#pragma once

#include "devices/Executable.h"
#include "devices/host/MemrefView.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace heddle {

/// Follows each buffer through views, calls and launches to see who touches it.
Signature analyzeSignature(mlir::FunctionOpInterface function);

/// A memref, or the bits of a scalar.
using CheckedArgument = std::variant<MemrefView, uint64_t>;

/// Throws unless the arguments have the function's types, and its results can be handed back.
/// They do not include a kernel's variables.
std::vector<CheckedArgument> checkArguments(mlir::FunctionOpInterface function,
                                            std::span<const Argument> arguments);

} // namespace heddle
