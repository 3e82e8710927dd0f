#pragma once

#include "llvm/IR/Module.h"

namespace heddle {

/// Makes one lop3 of `(x & mask) ^ bits` or `(x & mask) | bits`, where that builds a float from a
/// field of a word. ptxas would take two instructions, since one has room for only one constant.
void fuseLogic(llvm::Module &module);

} // namespace heddle
