#pragma once

#include "llvm/IR/PassInstrumentation.h"

namespace heddle {

/// Leaves out the runs of LLVM's passes that only cost time on a specialised kernel, whose code the
/// tile compiler has already put in order.
void skipNeedlessPasses(llvm::PassInstrumentationCallbacks &callbacks);

} // namespace heddle
