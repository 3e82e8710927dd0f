// Matrices whose rows are not multiples of 16 bytes, which neither TMA nor cp.async copies well.
#pragma once

#include "lowering/tensor/kernels/Kernel.h"

namespace heddle::tensors {

/// Whether its static strides show that.
bool hasUnalignedRows(mlir::MemRefType type);

/// Has the kernel read copies with padded rows, of those factors for which that pays. Gives the ops
/// that make the copies, which are still to become kernels.
llvm::SmallVector<mlir::linalg::CopyOp> alignFactors(const Plan &plan, Kernel &kernel);

} // namespace heddle::tensors
