// Fits kernels to the types of OpenCL's SPIR-V. On others LLVM's back end aborts, or writes a
// module that is invalid or wrong.
#pragma once

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace heddle {

/// Replaces the vectors of expanded kernels by their elements, as Intel's driver would anyway. They
/// stay only where a kernel's signature, a memref's element type or a vendor's op has them.
void splitVectorsIntoScalars(mlir::gpu::GPUModuleOp kernels);

/// Throws at the first op that needs a vector or an integer of a size that SPIR-V lacks.
void refuseOddSizes(mlir::gpu::GPUModuleOp kernels);

/// Converts bf16 to i16. splitVectorsIntoScalars has left no arithmetic on it.
void carryBfloatAsBits(mlir::TypeConverter &converter);

/// Loads and stores whole bytes for integers of odd widths, whose spare bits LLVM would not clear.
void accessWholeBytes(llvm::Module &module);

} // namespace heddle
