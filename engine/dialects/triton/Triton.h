// Triton's tt dialect. TritonOps.td defines and explains its ops.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/triton/TritonOps.Dialect.h.inc"
#include "dialects/triton/TritonOps.Enums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/triton/TritonOps.Types.h.inc"

namespace heddle::tt {

bool isElementPointer(mlir::Type type);
bool isBlockPointer(mlir::Type type);

/// What a load through a pointer, a tensor of them or a block pointer gives.
mlir::Type pointeeOf(mlir::Type pointers);
/// An i1 for each element.
mlir::Type maskFor(mlir::Type type);
/// The pointer to one element of a block pointer's block.
mlir::Type elementPointerOf(mlir::Type blockPointer);

/// Empty for a scalar.
llvm::ArrayRef<int64_t> shapeOf(mlir::Type type);

/// `128x64xf16`, and then any `, #encoding`, as a descriptor and a memdesc spell their shapes.
mlir::RankedTensorType parseBlock(mlir::AsmParser &parser);
void printBlock(mlir::AsmPrinter &printer, mlir::RankedTensorType block);

} // namespace heddle::tt

#define GET_OP_CLASSES
#include "dialects/triton/TritonOps.h.inc"
