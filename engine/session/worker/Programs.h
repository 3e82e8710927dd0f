// From a request's Program to IR.
#pragma once

#include "session/protocol/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace heddle {

struct DocumentOptions;
struct Target;

/// A new one, with those of the settings.
std::unique_ptr<mlir::MLIRContext> contextWithOwnDialects();

/// A context never frees a location, so this one is replaced now and then.
std::shared_ptr<mlir::MLIRContext> sharedContext();

struct LoadedProgram {
  /// The session's, else the device's, else the program's own.
  const Target &target() const;
  /// That of its comment, else the one that it implies, else sm_90a.
  const Target &ownTarget() const;

  std::shared_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::string commentTarget;
};

/// Asks the caller for those that this worker lacks.
std::vector<std::shared_ptr<const std::string>> textsOf(const Program &program);
LoadedProgram loadProgram(const Program &program);

/// The one that it declares. Failing that, AMD's ops imply an AMD target. May be null.
const Target *impliedTarget(mlir::Operation *root);

/// The functions of a hal.executable, which lowering makes the module's own.
llvm::SmallVector<mlir::func::FuncOp> dispatchesIn(mlir::Operation *op);

/// A top-level symbol, or a kernel called "kernel" or "module::kernel". Throws if there is none.
mlir::Operation &findSymbol(mlir::ModuleOp module, llvm::StringRef name);

/// What `heddle check` would say.
Diagnostics checkStatically(std::string_view text, const std::string &file,
                            const DocumentOptions &options);

} // namespace heddle
