// Ops on memrefs follow NumPy's rule: an op reads its inputs before it writes its outputs, wherever
// they lie. Host code compares the address ranges, and only if they meet does any more work:
//
//     matmul(a, b, c), with a in c         a is copied first
//     fill(c); matmul(a, b, c), likewise   c is filled, and then a is copied
//     c = a * 2; c = c + z, with z in c    each op gets a kernel of its own
//
// An input that is the output, element for element, needs no copy.
#pragma once

#include "lowering/tensor/Group.h"

namespace heddle::tensors {

/// Writes those tests around a group. Returns it, and the groups that run if it cannot be fused.
llvm::SmallVector<Group> guardGroup(Group group);

/// Has a fill of memory run only if that overlaps one of the `others`.
void fillOnlyIfOverlapping(mlir::linalg::FillOp fill, mlir::ValueRange others);

/// The same as guardGroup for one of IREE's ops, whose last operands are its outputs.
void guardKernelOp(mlir::Operation *op, size_t outputs);

} // namespace heddle::tensors
