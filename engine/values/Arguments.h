// What the attributes of a kernel's arguments promise. Each launch tests that.
#pragma once

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace heddle {

/// On a flat memref: the type of its elements, which the memref may show as bytes. It takes an
/// array of any shape, from its first element to its highest.
constexpr llvm::StringLiteral kPointerAttr = "heddle.pointer";
/// A power of two that divides an integer, or the address of a memref.
constexpr llvm::StringLiteral kMultipleAttr = "heddle.multiple_of";
/// On an integer.
constexpr llvm::StringLiteral kNonNegativeAttr = "heddle.nonnegative";

/// Null unless the value is an argument of a function, and has the attribute.
inline mlir::Attribute attributeOfArgument(mlir::Value value, llvm::StringRef name) {
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  auto function = llvm::dyn_cast<mlir::FunctionOpInterface>(argument.getOwner()->getParentOp());
  return function && argument.getArgNumber() < function.getNumArguments()
             ? function.getArgAttr(argument.getArgNumber(), name)
             : nullptr;
}

/// 1 if nothing is promised.
inline int64_t promisedMultiple(mlir::Value value) {
  auto multiple =
      llvm::dyn_cast_or_null<mlir::IntegerAttr>(attributeOfArgument(value, kMultipleAttr));
  return multiple ? int64_t(1) << std::min(multiple.getValue().countr_zero(), 30U) : 1;
}

} // namespace heddle
