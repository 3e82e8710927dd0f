// Turns a kernel into a function that runs a whole block, as plain loops over its threads.
//
// The barriers cut the kernel into stretches, and each stretch gets a loop of its own:
//
//   for k:                            for k:
//     tile[t] = a[k, t]                 for t: tile[t] = a[k, t]
//     barrier                  =>       for t: sums[t] += tile[63 - t]
//     sum += tile[63 - t]
//     barrier
//
// A value that outlives its stretch is computed again if that is cheap, and otherwise kept in an
// array. The loops over threads end up innermost, where LLVM vectorises them.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::cpu {

/// Returns false, and leaves the kernel's module as it was, unless the kernel's threads meet only
/// at barriers that all of them reach alike. Affine ops must have been lowered.
bool loopOverThreads(mlir::func::FuncOp kernel, std::array<int32_t, 3> block, int subgroupSize);

} // namespace heddle::cpu
