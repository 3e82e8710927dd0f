// A wgmma's accumulators are up to 128 registers. Several of LLVM's passes take a time that grows
// with the square of that if they see each one, so the accumulators stay one vector until those
// have run.
#pragma once

#include "llvm/IR/Module.h"

namespace heddle {

/// Starts an assembly statement whose operands may be vectors of 32-bit words. `$n` then stands for
/// the list of an operand's registers, in braces. The result is such a vector too.
constexpr llvm::StringLiteral kTakesVectors = "// takes vectors\n";

/// Gives those statements an operand for each register, and takes apart the vectors that only
/// carried them.
///
/// It also narrows floats in pairs. LLVM does that only in a vector whose length is a power of two,
/// and single conversions make ptxas serialize the wgmmas that they follow.
void splitVectors(llvm::Module &module);

} // namespace heddle
