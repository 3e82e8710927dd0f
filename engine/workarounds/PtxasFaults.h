// Instructions that ptxas, which is also the driver's compiler, turns into wrong code as of CUDA
// 13.0. LLVM forms them as late as instruction selection, so they are replaced in the text.
//
// Can go when tests/workarounds fails with the ptxas of the oldest supported driver.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace heddle {

std::string avoidPtxasFaults(llvm::StringRef ptx);

} // namespace heddle
