// A variable is a mutable global, of host code or of a gpu.module. Its value outlasts any one
// compilation, so its memory is the caller's, and the code is told where that is.
//
// Host code is linked against the address. A kernel gets it as one more argument, which works alike
// on every device:
//
//     gpu.module @m {                        memref.global @"m::n"
//       memref.global @n                     gpu.module @m {
//       gpu.func @k(%x) kernel {       =>      gpu.func @k(%x, %n) kernel
//         %n = memref.get_global @n                attributes {heddle.variables = ["m::n"]}
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// On a global: the name of the variable that it stands for, "n" or "m::n".
constexpr llvm::StringLiteral kVariableAttr = "heddle.variable";
/// On such a global: host code only passes it to kernels.
constexpr llvm::StringLiteral kOnDeviceAttr = "heddle.on_device";
/// On a kernel: the variables that its last arguments are. On host code: those that it uses.
constexpr llvm::StringLiteral kVariablesAttr = "heddle.variables";

/// What the op's kVariablesAttr lists.
std::vector<std::string> variablesOf(mlir::Operation *op);

/// Gives each mutable global its kVariableAttr. False if there is none.
bool markVariables(mlir::ModuleOp program);

/// Moves marked globals out of the gpu.modules, once all kernels are outlined.
void passVariablesToKernels(mlir::ModuleOp program);

/// The type of a memref.global's elements, or of an llvm.mlir.global.
mlir::Type storedType(mlir::Operation *global);
/// Whether a value has a pointer or a memref in it.
bool holdsPointers(mlir::Type type);
/// The same, or an integer that is as wide.
bool mayHoldAddresses(mlir::Type type);

} // namespace heddle
