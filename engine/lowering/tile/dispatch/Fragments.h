// Register tiles: where a thread's elements are, and moving them to and from memory.
#pragma once

#include "lowering/tile/dispatch/Window.h"

namespace heddle::tile {

/// Moves `element` by the digits of `number`.
void advance(Indices &element, const Digits &digits, Index number);

/// The first register, lane or warp that holds an element.
Index ownerOn(Axis axis, const Layout &layout, llvm::ArrayRef<Index> element);

/// The element in the first register of this warp's first lane.
Indices warpOrigin(DispatchContext &context, const Layout &layout);

/// The element that each of this thread's registers holds.
class ThreadElements {
public:
  ThreadElements(DispatchContext &context, const Layout &layout);
  Indices operator[](Index reg) const;
  /// Whether a register holds an element of a tile of this shape, and not padding.
  Condition isWithin(llvm::ArrayRef<int64_t> shape, Index reg) const;
  /// Whether that element of the window is inside its memref too.
  Condition isIn(const Window &window, Index reg) const;

private:
  KernelBuilder &builder;
  Layout layout;
  Indices first;
};

/// The registers of `to`, where every thread has them in the same ones of `from`. That may have
/// extents of 1, along which it is then repeated.
mlir::Value pickRegisters(KernelBuilder &b, mlir::Value registers, const Layout &from,
                          const Layout &to);

/// Whether this thread is the first of those that hold the same elements.
Condition holdsFirstCopy(DispatchContext &context, const Layout &layout);

/// This thread's registers. Those outside the window or the memref are zero, or else `padding`:
/// a scalar, or a vector with a value for each register.
llvm::SmallVector<mlir::Value> readFragment(DispatchContext &context, const Window &window,
                                            const Layout &layout, mlir::Value padding = nullptr);

/// Calls `write` for each run of at most `longest` elements that is inside the memref, in just one
/// of the threads that hold it.
void forEachOwnedRun(
    DispatchContext &context, const Window &window, const Layout &layout, mlir::Value registers,
    int64_t longest,
    llvm::function_ref<void(llvm::ArrayRef<Index> element, llvm::ArrayRef<mlir::Value> run)> write);

void writeFragment(DispatchContext &context, const Window &window, const Layout &layout,
                   mlir::Value registers);

} // namespace heddle::tile
