// Makes a kernel report to the profiler.
#pragma once

#include "devices/cpu/compile/Emitter.h"

#include "llvm/IR/Module.h"

namespace heddle::cpu {

/// Puts a Marker at each basic block and each access. Runs before LLVM optimises, so what is
/// counted is the program as it is written.
void addCounters(llvm::Module &module, Compilation &compilation);

} // namespace heddle::cpu
