// Host functions as LLVM IR.
//
// Whatever needs the run time (gpu ops, allocation, printing, helper functions) compiles to one
// and the same call:
//
//     void heddle.runtime(int64_t index, int64_t *slots)
//
// `slots` holds the op's operands, and gets its results. The run time finds the op itself under
// `index`, with its types, attributes and location, so a new op needs a handler but no lowering.
#pragma once

#include "mlir/IR/BuiltinOps.h"

#include "llvm/IR/Module.h"

namespace heddle {

constexpr llvm::StringLiteral runtimeSymbol = "heddle.runtime";

/// The symbol of `void (const int64_t *arguments, int64_t *results)`, which calls a host function.
std::string entrySymbol(llvm::StringRef function);

/// A value lies in slots of 8 bytes. A number or a pointer takes one. A ranked memref takes one
/// each for its two pointers, its offset, its sizes and its strides; an unranked one takes its rank
/// and the address of those.
struct RuntimeCall {
  mlir::Operation *op;
  /// The first slot of each operand, then of each result.
  llvm::SmallVector<int> slots;
};

struct HostCode {
  /// Owns the ops of `calls`.
  mlir::OwningOpRef<mlir::ModuleOp> source;
  std::vector<RuntimeCall> calls;
  std::unique_ptr<llvm::Module> module;
};

/// Lowers the `entries` of a program at Level::Threads, and what they call. A function without a
/// body has to be among `helpers`. Throws its errors.
HostCode lowerHostCode(mlir::ModuleOp program, llvm::ArrayRef<mlir::Operation *> entries,
                       const std::vector<std::string> &helpers, llvm::LLVMContext &context);

} // namespace heddle
