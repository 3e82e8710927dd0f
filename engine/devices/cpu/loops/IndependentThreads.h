// What LLVM has to be told before it vectorises the loops of ThreadLoops.h.
#pragma once

#include "llvm/IR/Module.h"

namespace heddle::cpu {

/// Called at the start of each innermost loop over threads, until the loop is marked in LLVM IR.
constexpr llvm::StringLiteral kThreadLoopMarker = "heddle.thread_loop";
/// Of the arrays with an element for each thread, unlike allocas, which the threads use in turn.
constexpr unsigned kPerThreadSpace = 102;

/// Tells LLVM that the iterations of the marked loops are independent, as a race would be
/// undefined.
void declareThreadsIndependent(llvm::Module &module);

} // namespace heddle::cpu
