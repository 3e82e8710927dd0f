// Between MLIR's scalar types and Heddle's number formats.
#pragma once

#include "support/ElementType.h"

#include "mlir/IR/BuiltinTypes.h"

namespace heddle {

/// Signless integers count as signed, and an index as I64.
std::optional<ElementType> toElementType(mlir::Type type);

/// The type that arithmetic ops use for the format: integers are signless, and tf32 is an f32.
mlir::Type registerType(mlir::MLIRContext *context, ElementType type);

} // namespace heddle
