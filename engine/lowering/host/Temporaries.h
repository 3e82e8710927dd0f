// Frees the buffers behind tensors once nothing can read them.
//
// Before each op that may allocate one, a function tells the run time which memrefs it still needs.
// The run time frees those temporaries that were made since the function began, and that none of
// them points into:
//
//     %start = call @heddle.enter()
//     ...
//     call @heddle.keep.2(%start, <address of %a>, <address of %b>)
//     %c = memref.alloc()
//     call @heddle.adopt(<address of %c>)
//
// Upstream's ownership-based deallocation does not suit host code. It refuses loops of branches and
// ops with unknown effects, such as gpu.launch_func, and it makes a function that returns a view of
// its argument return a copy.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// On a memref.alloc or gpu.alloc: it holds a tensor, and is not the program's own.
constexpr llvm::StringLiteral kTemporaryAttr = "heddle.temporary";

/// On a gpu.alloc and the gpu.memcpy that fills it with a constant: a GPU keeps it between calls.
constexpr llvm::StringLiteral kConstantAttr = "heddle.constant";

constexpr llvm::StringLiteral kEnterCall = "heddle.enter";
/// Followed by the number of addresses.
constexpr llvm::StringLiteral kKeepCall = "heddle.keep.";
/// Makes an allocation a temporary.
constexpr llvm::StringLiteral kAdoptCall = "heddle.adopt";
/// Its address goes where memrefs do not show it, so it has to last until the call ends.
constexpr llvm::StringLiteral kPinCall = "heddle.pin";

/// For bufferized host code.
void freeTemporaries(mlir::ModuleOp host);

/// An address that only ends in comparisons, as in a test of alignment, reaches no memory.
bool mayBecomePointer(mlir::Value address);

} // namespace heddle
