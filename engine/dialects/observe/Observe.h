// The observe dialect. ObserveOps.td describes it.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace heddle::observe {

/// What a probe writes to. It is none of the program's memory.
struct TraceResource : mlir::SideEffects::Resource::Base<TraceResource> {
  llvm::StringRef getName() final { return "trace"; }
};

} // namespace heddle::observe

#include "dialects/observe/ObserveOps.Dialect.h.inc"
#define GET_OP_CLASSES
#include "dialects/observe/ObserveOps.h.inc"
