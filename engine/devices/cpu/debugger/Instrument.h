#pragma once

#include "llvm/IR/Module.h"

namespace heddle::cpu {

/// Tells the Recorder of each store to the program's own memory, in blocks that it watches.
void watchStores(llvm::Module &module);

} // namespace heddle::cpu
