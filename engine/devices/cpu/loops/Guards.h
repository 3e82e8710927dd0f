// Most blocks lie wholly inside the bounds that a kernel guards its work with. This gives them a
// copy of the work without the guard, which vectorises with no masks:
//
//   if (inside) work     =>     if (inside, for every thread) work
//                               else if (inside) work
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::cpu {

/// For a kernel whose body is a single block, and whose only thread ids are gpu.thread_id.
void bypassGuards(mlir::func::FuncOp kernel, std::array<int32_t, 3> block);

} // namespace heddle::cpu
