// linalg.softmax has no loops of its own, so it is split into ops that do.
#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::tensors {

/// Into each row's maximum, its sum of exponentials, and the quotients. They work in at least 32
/// bits, and only the last writes the output, which may therefore be the input.
mlir::LogicalResult splitSoftmax(mlir::linalg::SoftmaxOp op);

/// Whether the first of those gets the softmax's config, and can keep the others in its kernel.
bool passesConfigOn(mlir::linalg::SoftmaxOp op);

} // namespace heddle::tensors
