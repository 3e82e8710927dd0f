// Steps that only host code takes. They work on a module that holds no kernels, and throw Error.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace heddle {

/// A new module with the named functions of `program` and every host symbol that they reach.
mlir::OwningOpRef<mlir::ModuleOp> extractHostCode(mlir::ModuleOp program,
                                                  llvm::ArrayRef<mlir::Operation *> roots);

/// Runs each async.execute and async.func where it stands. What it waits for comes before it in
/// the program, so that is always one of the orders that the async dialect allows.
void serializeAsync(mlir::ModuleOp host, const mlir::TypeConverter &converter);

/// What serializeAsync does to code with async.runtime ops. `converter` says how values are stored.
void lowerAsyncRuntime(mlir::ModuleOp host, const mlir::TypeConverter &converter);

/// Turns tensors into memrefs of the identity layout. A tensor argument is never written. The
/// buffers that it allocates get the kTemporaryAttr.
void bufferizeHostCode(mlir::ModuleOp host);

/// Moves the linalg ops and the like of a long function into functions of their own.
void outlineArrayOps(mlir::ModuleOp host);

} // namespace heddle
