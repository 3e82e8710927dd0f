// AMD's buffer resources, whose size the hardware checks: outside it, a load gives zero and a store
// has no effect.
//
// A memref that amdgpu.fat_raw_buffer_cast made has the buffer's end in place of its allocated
// pointer. Views, calls and loops hand that on, so any access can be checked against it.
#pragma once

#include "devices/cpu/compile/Emitter.h"

namespace heddle::cpu {

/// Loads an integer, float or 1-D vector from any strided memref, whatever its elements are.
mlir::Value loadBytes(Emitter &emit, mlir::Value memref, mlir::ValueRange indices, mlir::Type type);

/// Adds the checks to the core dialects' accesses, which have to be expanded already.
void checkFatBuffers(mlir::ModuleOp module, Compilation &compilation,
                     const mlir::LLVMTypeConverter &converter);

} // namespace heddle::cpu
