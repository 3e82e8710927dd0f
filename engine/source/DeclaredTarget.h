// The target that a program names for itself.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

struct Target;

/// The target that an attribute such as #nvvm.target stands for. Null if it is none that Heddle
/// has.
const Target *targetOfAttribute(mlir::Attribute attribute);

/// From the attributes of `op`, or else of the nearest op around it. May be null.
const Target *declaredTarget(mlir::Operation *op);

/// The first that `root` or a module or function inside it declares. May be null.
const Target *firstDeclaredTarget(mlir::Operation *root);

/// The name in a `// TARGET: name` comment among the lines that open the text, or in IREE's
/// --iree-gpu-test-target there. It points into the text, and is empty if there is none.
std::string_view targetNameInComments(std::string_view text);

/// Defined at namespace scope, teaches targetOfAttribute another kind of attribute.
struct TargetAttributeRegistration {
  explicit TargetAttributeRegistration(const Target *(*read)(mlir::Attribute));
};

} // namespace heddle
