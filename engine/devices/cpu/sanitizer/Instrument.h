// Makes a kernel call the sanitizer's hooks (Hooks.h).
#pragma once

#include "devices/cpu/compile/Emitter.h"

#include "llvm/IR/IRBuilder.h"

namespace heddle::cpu {

/// Checks the indices of memref accesses, against the memref and against those that it is a view
/// of, and ids against their upper bounds. Runs while the views are still there.
void checkIndices(mlir::ModuleOp module, Compilation &compilation,
                  const mlir::LLVMTypeConverter &converter);

/// Makes each thread keep its Route. Runs while the loops and calls are still there.
void trackRoutes(mlir::ModuleOp module, Compilation &compilation,
                 const mlir::LLVMTypeConverter &converter);

/// For defineDivisions(): leaves a mark by which checkAccesses() taints the undefined results.
llvm::Value *markDivision(llvm::IRBuilderBase &builder, llvm::Value *result,
                          llvm::Value *isUndefined);

/// Reports every access by its address, and computes a taint beside every value. Runs before LLVM
/// optimises any access away.
void checkAccesses(llvm::Module &module, Compilation &compilation);

} // namespace heddle::cpu
