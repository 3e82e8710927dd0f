// Finding ops: of some kind, or through the symbols that name them.
#pragma once

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

namespace heddle {

/// `root` itself counts too.
bool holds(mlir::Operation *root, llvm::function_ref<bool(mlir::Operation *)> matches);

template <typename... Ops>
bool holdsAny(mlir::Operation *root) {
  return holds(root, llvm::IsaPred<Ops...>);
}

bool holdsDialect(mlir::Operation *root, llvm::StringRef name);

/// To tell equal ops. It leaves out the contents of resources.
std::string textOf(mlir::Operation *op, bool withLocations = false);

/// Whether the op is inside a gpu.launch or a gpu.module.
bool isDeviceCode(mlir::Operation *op);

using SymbolNames = llvm::SmallVector<llvm::StringRef>;
/// Those in the op's own attributes. `@a::@b` gives "a".
SymbolNames symbolsNamedBy(mlir::Operation *op);
/// Those of all ops in `root`.
llvm::StringSet<> symbolsNamedIn(mlir::Operation *root);

/// The `roots`, and then the ops of `table` that they use, directly or not.
llvm::SetVector<mlir::Operation *>
reachableFrom(llvm::ArrayRef<mlir::Operation *> roots, mlir::Operation *table,
              llvm::function_ref<SymbolNames(mlir::Operation *)> namesUsedBy = symbolsNamedBy);

} // namespace heddle
