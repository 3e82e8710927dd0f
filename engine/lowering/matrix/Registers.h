// LLVM's matrix intrinsics take a fragment register by register: f16 in pairs, and wider elements
// one by one.
#pragma once

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"

namespace heddle {

/// `fragment` is a flat vector.
llvm::SmallVector<mlir::Value> toRegisters(mlir::ImplicitLocOpBuilder &builder,
                                           mlir::Value fragment);

/// The struct in which an intrinsic returns such a vector, and the way back from it.
mlir::LLVM::LLVMStructType registersType(mlir::VectorType fragment);
mlir::Value fromRegisters(mlir::ImplicitLocOpBuilder &builder, mlir::Value registers,
                          mlir::VectorType type);

} // namespace heddle
