// Where each element of a gather, a scatter or an atomic lies in its memref.
#pragma once

#include "lowering/tile/dispatch/Fragments.h"
#include "lowering/tile/dispatch/Spill.h"

namespace heddle::tile {

class Places {
public:
  /// `layout` is that of the tile that moves. `mask` may be null.
  Places(DispatchContext &context, mlir::Value memory, mlir::ValueRange indices, mlir::Value mask,
         bool isUnchecked, llvm::ArrayRef<int64_t> shape, const Layout &layout);
  template <typename Op>
  Places(DispatchContext &context, Op op, llvm::ArrayRef<int64_t> shape, const Layout &layout)
      : Places(context, op.getMemory(), op.getIndices(), op.getMask(), op.getUnchecked(), shape,
               layout) {}

  /// A register's place in the window.
  Indices operator[](Index reg) const;
  /// Whether it holds an element that is neither masked nor outside.
  Condition isActive(Index reg) const;
  /// How many registers one access can serve, if the window allows such runs.
  int64_t runLength() const;

  const ThreadElements mine;
  const Window window;

private:
  std::optional<Registers> elementsOf(DispatchContext &context, mlir::Value tile);

  KernelBuilder &b;
  llvm::ArrayRef<int64_t> shape;
  Layout layout;
  bool isByRows;
  llvm::SmallVector<std::optional<Registers>> indices;
  std::optional<Registers> mask;
};

/// An element of a tile of integers, which counts as signed.
Index asIndex(KernelBuilder &b, mlir::Value integer);

} // namespace heddle::tile
