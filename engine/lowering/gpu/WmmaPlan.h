// Whether the subgroup_mma ops of a function can be NVIDIA's wmma instructions.
#pragma once

#include "hardware/Target.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace heddle {

struct WmmaPlan {
  /// For A and B. wmma.mma has to know how they were loaded.
  std::array<bool, 2> isColumnMajor{};
  /// The kernel's arguments whose alignment is known only at run time.
  llvm::SmallSetVector<unsigned, 4> alignedArguments;
};

/// Nothing unless all of the function's matrices fit an NV_WMMA intrinsic, stay in the function,
/// are never looked into, and visibly lie as aligned as wmma needs. mma.sync asks for none of that.
std::optional<WmmaPlan> planWmma(mlir::FunctionOpInterface function, const Target &target);

/// Makes the kernel run the body of `wmma`, a copy of it, if the plan's arguments are aligned, and
/// its own if not. The copy is erased.
void branchOnAlignment(mlir::FunctionOpInterface kernel, mlir::FunctionOpInterface wmma,
                       const WmmaPlan &plan);

} // namespace heddle
