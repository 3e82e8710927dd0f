// What host code prints. It is upstream's output to the character, since existing tests match it.
#pragma once

#include "devices/host/Frame.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace heddle {

/// The integer or float at `address`.
double readNumber(mlir::Type type, const void *address);

/// The number, complex number or vector at `address`.
std::string formatValue(mlir::Type type, const std::byte *address);

/// Whole lines go out at once, so that a later crash does not lose them.
void printText(std::string_view text);

void runPrint(mlir::vector::PrintOp op, const Frame &frame);

} // namespace heddle
