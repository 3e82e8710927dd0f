// LLVM's -O3 runs some passes more often than a specialised kernel needs, whose code the tile
// compiler has already put in order. They are told apart by their class names, and by counting.
//
// Can go when PassBuilder lets a pipeline be tuned for each function.
#pragma once

#include "llvm/IR/PassInstrumentation.h"

namespace heddle {

void skipNeedlessPasses(llvm::PassInstrumentationCallbacks &callbacks);

} // namespace heddle
