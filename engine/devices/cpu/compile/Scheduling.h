// Adds to a kernel's LLVM IR what the scheduler needs in order to run it as a GPU would.
#pragma once

#include "devices/cpu/compile/Emitter.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace heddle::cpu {

/// Lets a loop that polls memory give way, guards the stack, and tells the Program about the
/// kernel's atomics and private memory.
void addSchedulingPoints(llvm::Module &module, Compilation &compilation);

/// Numbers the collectives in program order. Where the result of one depends on which lanes reach
/// it, also keeps lanes from running ahead into the next iteration of a loop around it.
void addReconvergence(llvm::Module &module, Compilation &compilation);

/// Calls gather() for a Marker, with whichever lanes come.
void emitMarker(llvm::IRBuilder<> &builder, const Collective *marker);

} // namespace heddle::cpu
