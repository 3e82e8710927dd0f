// Three faults of LLVM 22's AMD back end.
//
// AMDGPUPromoteAlloca keeps a private array in registers, and erases the array's loads. It goes on
// using one that it has erased, if the loaded value is itself stored whole to the array, or is an
// index into a promoted array. The result is a crash later on, or wrong code. So the pass runs only
// in the code generator, where nothing can simplify away what shields it.
//
// On RDNA, the DAG combiner never finishes with some extensions of a vector of one element.
//
// An atomic on 8 or 16 bits that changes nothing, such as adding 0, cannot be selected.
//
// Each can go when llc compiles its example in tests/workarounds.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"

namespace heddle {

/// Leaves the pass out of the optimizer's pipeline.
void postponeAllocaPromotion(llvm::PassInstrumentationCallbacks &callbacks);

/// For after the optimizer.
void shieldFromAmdCodegen(llvm::Module &module);

} // namespace heddle
