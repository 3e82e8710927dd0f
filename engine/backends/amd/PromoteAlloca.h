// LLVM 22's AMDGPUPromoteAlloca keeps a private array in registers, and erases the array's loads.
// It goes on using one that it has erased, if the loaded value is itself stored whole to the array,
// or is an index into a promoted array. The result is a crash later on, or wrong code.
//
// So the pass runs only in the code generator, where nothing can simplify away what shields it.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"

namespace heddle {

/// Leaves the pass out of the optimizer's pipeline.
void postponeAllocaPromotion(llvm::PassInstrumentationCallbacks &callbacks);

/// For after the optimizer. Puts a freeze between each load from an alloca and its users.
void shieldAllocaLoads(llvm::Module &module);

} // namespace heddle
