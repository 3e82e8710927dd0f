// Triton's ttg dialect, as far as layouts go. TritonGpuOps.td defines it.
#pragma once

#include "layout/Layout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/triton/TritonGpuOps.Dialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/triton/TritonGpuOps.Attrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/triton/TritonGpuOps.Types.h.inc"
#define GET_OP_CLASSES
#include "dialects/triton/TritonGpuOps.h.inc"

namespace heddle::ttg {

/// A tensor with a #ttg layout, or that of a memdesc. Null for any other type.
mlir::RankedTensorType encodedTensorOf(mlir::Type type);

/// One block's part of such a tensor, or one buffer of a ring. Throws an [invalid-ir] error if the
/// encoding is wrong, and an [unsupported] one if it is no Layout.
Layout layoutOf(mlir::RankedTensorType tensor);

/// Throws what layoutOf would for any shape.
void verifyEncoding(EncodingAttr encoding);

} // namespace heddle::ttg
