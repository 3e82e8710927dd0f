// Makes a program's own ops and values visible to the debugger, however they are lowered:
//
//                                   observe.statement 7
//     %sum = arith.addf %a, %b  ->  %sum = arith.addf %a, %b
//                                   observe.value 12 %sum
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace heddle {
struct Target;
}

namespace heddle::observe {

/// On a tile.alloc: the number of its value. A probe would make it visible to per-thread code, and
/// so cost it its swizzle. It gets one only when it is dispatched.
constexpr llvm::StringLiteral kValueAttr = "observe.value";

/// The kernels as they were when they got their probes, but without those.
struct Subject {
  /// A value has the name at this location, from an op on, or in all of a block.
  struct Name {
    mlir::Value value;
    mlir::Location location;
    mlir::Block *block;
    mlir::Operation *from;
  };

  mlir::OwningOpRef<mlir::ModuleOp> program;
  /// By their numbers, which rise through the program.
  std::vector<mlir::Operation *> statements;
  llvm::DenseMap<mlir::Value, int> numbers{0};
  std::vector<Name> names;
};

/// Takes a program as far as its kernels, inlines their calls, and drops their pipelining. Throws.
Subject insertProbes(mlir::ModuleOp program, const Target &target);

} // namespace heddle::observe
