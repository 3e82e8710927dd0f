// Which linalg ops become kernels, and which stay loops on the host. The first rule that applies:
//
//  1. `heddle.run_on = "host"` or `"device"`, on the op or else on an op around it, decides.
//  2. An op with a config, in a function with a translation_info, or on memory from gpu.alloc,
//     becomes a kernel.
//  3. A program that writes or configures any kernel itself keeps the rest on the host. That is
//     where it sets up its inputs, and where it computes references, which must not share the
//     compiler that they check.
//  4. Otherwise a function's ops become kernels if one of them is large enough to pay for a launch.
//     An op that the host repeats in a loop has to be far larger.
#pragma once

#include "lowering/tensor/Group.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle::tensors {

constexpr llvm::StringLiteral kRunOn = "heddle.run_on";

/// On an op that goes to the device and has no config. It stays so, whatever is fused into it.
constexpr llvm::StringLiteral kPlacedAttr = "heddle.placed";
/// On a program whose findings or counts have to name each op's own line.
constexpr llvm::StringLiteral kKeepKernelsApartAttr = "heddle.keep_kernels_apart";
/// In the name of a kernel that Heddle wrote, between its op and its line.
constexpr llvm::StringLiteral kLineInName = "_line";

/// Whether anything in the op makes rule 3 hold.
bool hasOwnKernels(mlir::Operation *root);
/// Lets rule 3 hold even after the functions with the program's kernels have been dropped.
void rememberOwnKernels(mlir::ModuleOp program);

/// The nearest `heddle.run_on` at or around an op. Empty if there is none.
llvm::StringRef requestedPlace(mlir::Operation *op);

/// Whether the op is in a function of the program's host code, and not in a kernel to be.
bool isInHostCode(mlir::Operation *op, mlir::ModuleOp program);

/// Gives ops kPlacedAttr. Splits aggregates such as linalg.softmax.
mlir::LogicalResult markPlacedOps(mlir::ModuleOp program);

/// The groups that become kernels, in program order. Splits aggregates such as linalg.softmax.
mlir::FailureOr<llvm::SmallVector<Group>> placeOps(mlir::ModuleOp program);

} // namespace heddle::tensors
