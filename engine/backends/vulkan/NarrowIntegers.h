#pragma once

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace heddle {

/// NVIDIA's driver negates an i8 or i16 in 32 bits and keeps what overflowed, so that the negation
/// of -128 reads as +128. After this, each op that reads such a sign works on 32 bits, extended in
/// a way that the driver does not merge with a negation.
void widenSignedArithmetic(mlir::spirv::ModuleOp module,
                           mlir::spirv::GlobalVariableOp pushConstants);

} // namespace heddle
