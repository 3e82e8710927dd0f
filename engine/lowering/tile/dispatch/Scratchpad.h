// A whole tile in the team's scratch, where any thread can reach any element.
#pragma once

#include "lowering/tile/dispatch/Window.h"

namespace heddle::tile {

class Scratchpad {
public:
  static int64_t bytesFor(mlir::Value tile);
  /// With the shape and the elements of `tile`, but not yet its contents.
  Scratchpad(DispatchContext &context, mlir::Value tile);
  /// With them, once the team has met.
  static Scratchpad holding(DispatchContext &context, mlir::Value tile);

  void write(mlir::Value part, llvm::ArrayRef<int64_t> offsets) const;
  /// This thread's registers of a part.
  mlir::Value read(mlir::RankedTensorType part, llvm::ArrayRef<int64_t> offsets) const;
  mlir::Value get(llvm::ArrayRef<Index> place) const;
  void set(llvm::ArrayRef<Index> place, mlir::Value value) const;

private:
  DispatchContext &context;
  mlir::Type element;
  Window window;
};

} // namespace heddle::tile
