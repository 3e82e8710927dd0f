// Gives each workgroup variable a place in its block's window of shared memory.
#pragma once

#include "devices/cpu/compile/Emitter.h"

namespace heddle::cpu {

/// For a module in the LLVM dialect. A variable of no size stands for the dynamic shared memory,
/// which follows all others. Shared pointers become 32-bit integers and back without loss, as the
/// descriptors of wgmma need.
void placeSharedMemory(mlir::ModuleOp module, Compilation &compilation,
                       const mlir::LLVMTypeConverter &converter);

} // namespace heddle::cpu
