// In a worker: from a Module's text to IR and back.
#pragma once

#include "session/worker/Protocol.h"
#include "support/Diagnostic.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace heddle {

struct DocumentOptions;
struct Target;

/// A context never frees a location, so this one is replaced now and then.
std::shared_ptr<mlir::MLIRContext> sharedContext();

struct Program {
  std::shared_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

/// From {text, file} as the user wrote it, or from what storeProgram made and any `additions`.
Program loadProgram(const Json &program);

/// Valid IR as text that only Heddle reads, with each op's location, and back.
std::string printStored(mlir::ModuleOp module);
mlir::OwningOpRef<mlir::ModuleOp> parseStored(mlir::MLIRContext &context, const std::string &text);

/// A reply for Module::derive.
Json storeProgram(mlir::ModuleOp module);

/// [{name, kind, type, range}], for the top level and for the kernels of each gpu.module.
Json listSymbols(mlir::ModuleOp module);

/// A top-level symbol, or a kernel called "kernel" or "module::kernel". Throws if there is none.
mlir::Operation &findSymbol(mlir::ModuleOp module, llvm::StringRef name);

/// What `heddle check` would say of {text, file}.
Diagnostics checkStatically(const Json &source, const DocumentOptions &options);

/// The request's "target", else its "deviceTarget", else the module's own, else sm_90a.
const Target &chooseTarget(const Json &request, mlir::ModuleOp module);

} // namespace heddle
