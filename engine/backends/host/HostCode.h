// Host functions as machine code.
//
// Whatever needs the run time (gpu ops, allocation, printing, helper functions) compiles to one
// and the same call:
//
//     void heddle.runtime(const RuntimeCall *calls, int64_t index, int64_t *slots)
//
// `slots` holds the op's operands, and gets its results. The run time finds the op itself as
// `calls[index]`, with its types, attributes and location, so a new op needs a handler but no
// lowering.
#pragma once

#include "support/Diagnostic.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

constexpr llvm::StringLiteral kRuntimeSymbol = "heddle.runtime";
constexpr llvm::StringLiteral kCallsSymbol = "heddle.calls";

/// Followed by a variable's name. Whoever loads the code defines the first; the code defines its
/// initial value, and its size in bytes as an int64_t.
constexpr llvm::StringLiteral kVariablePrefix = "variable.", kInitialPrefix = "initial.",
                              kSizePrefix = "size.";

/// The symbol of `void (const int64_t *arguments, int64_t *results)`, which calls a host function.
std::string entrySymbol(llvm::StringRef function);

/// The `entries` of a program at Level::Threads and what they use, ready to be compiled. An entry
/// may also be a variable. A function without a body has to be among `helpers`. Throws its errors.
mlir::OwningOpRef<mlir::ModuleOp> prepareHostCode(mlir::ModuleOp program,
                                                  llvm::ArrayRef<std::string> entries,
                                                  const std::vector<std::string> &helpers);

/// Plain data, which any process on this machine can load.
struct HostObject {
  std::string bytes;
  /// For each run-time call, the first slot of each operand, then of each result.
  ///
  /// A value lies in slots of 8 bytes. A number or a pointer takes one. A ranked memref takes one
  /// each for its two pointers, its offset, its sizes and its strides; an unranked one takes its
  /// rank and the address of those.
  std::vector<std::vector<int>> slots;
};

HostObject compileHostCode(mlir::ModuleOp prepared, llvm::ArrayRef<std::string> entries);

struct HostCode {
  mlir::OwningOpRef<mlir::ModuleOp> prepared;
  HostObject object;
};

struct RuntimeCall {
  mlir::Operation *op;
  llvm::ArrayRef<int> slots;
  SourceRange site;
};

/// By their index. They point into `code`.
std::vector<RuntimeCall> runtimeCallsOf(const HostCode &code);

} // namespace heddle
