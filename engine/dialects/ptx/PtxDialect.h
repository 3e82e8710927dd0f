// The ptx dialect. PtxOps.td describes it.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/ptx/PtxOps.Dialect.h.inc"

#define GET_OP_CLASSES
#include "dialects/ptx/PtxOps.h.inc"
