// A tile-shaped part of a memref. It hides from variants whether the memory is swizzled, and knows
// which elements lie outside and how wide an access may be.
//
// A 64x64 tile at [%i, %j] of a memref<?x100xf16> has rows of 200 bytes. If %j is a multiple of
// 64, every row starts on 8 bytes, so an access takes 4 elements at most. Its columns may pass
// 100 and its rows the memref's end, so each access is tested along both axes.
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

class Window {
public:
  /// Covers the last axes from `origin`, or without one the whole memref. Along an axis whose
  /// origin is null, any index can be asked for.
  Window(DispatchContext &context, mlir::Value memory, mlir::ValueRange origin,
         llvm::ArrayRef<int64_t> shape);
  Window(DispatchContext &context, mlir::Value memory);
  /// The team's scratch, arranged by `layout`.
  static Window scratch(DispatchContext &context, mlir::Type element, const Layout &layout);

  /// Takes it on trust that accesses stay inside along this axis of a memref that is no slot.
  void trust(int axis) { mayLeave[axis] = false; }

  /// A smaller window, at a multiple of its own shape. It is cut to this one's extents, and must
  /// then lie inside.
  [[nodiscard]] Window part(llvm::ArrayRef<Index> offset, llvm::ArrayRef<int64_t> shape) const;
  /// A larger window, of which this one is the piece from `start` on along `axis`. The rest of it
  /// lies outside. `start` is a multiple of the piece's extent.
  [[nodiscard]] Window asPieceOf(llvm::ArrayRef<int64_t> shape, int axis, Index start) const;
  /// This window of one axis in the shape of `order`, which gives each element's place in it.
  [[nodiscard]] Window reshaped(const Layout &order) const;

  llvm::ArrayRef<int64_t> shape() const { return extents; }
  mlir::Type elementType() const { return type.getElementType(); }

  struct Address {
    mlir::Value memref;
    llvm::SmallVector<mlir::Value> indices;
  };
  Address at(llvm::ArrayRef<Index> element) const;
  /// For the nvvm ops, which take no memrefs. Only for a window in a tile.alloc.
  mlir::Value sharedAddress(llvm::ArrayRef<Index> element) const;
  mlir::Value sharedPointer(llvm::ArrayRef<Index> element) const;
  /// Whether the element is inside the memref.
  Condition holds(llvm::ArrayRef<Index> element) const;

  /// The widest access, up to `wanted` elements and 16 bytes, that is worth trying.
  int64_t runLength(int64_t wanted) const;
  /// Whether each run of `length` along the last axis is contiguous, aligned to its size, and
  /// wholly inside or outside.
  Condition allowsRuns(int64_t length) const;

  /// One run, as a vector or its elements. Neither looks at `holds`.
  mlir::Value read(llvm::ArrayRef<Index> element, int64_t length) const;
  void write(llvm::ArrayRef<Index> element, llvm::ArrayRef<mlir::Value> elements) const;

private:
  Window(DispatchContext &context, mlir::MemRefType type) : context(&context), type(type) {}

  Indices position(llvm::ArrayRef<Index> element) const;
  Index offsetInBuffer(llvm::ArrayRef<Index> position) const;
  Index sizeOf(int axis) const;
  bool isKnownToAllowRuns(int64_t length) const;

  DispatchContext *context;
  mlir::MemRefType type;
  /// With a layout this is one row of elements.
  mlir::Value memory;
  std::optional<Layout> layout, order;
  llvm::SmallVector<int64_t> extents;
  /// For each axis of `type`.
  Indices origin;
  llvm::SmallVector<bool> mayLeave;
  /// With a layout: the elements from one slot, or one team's scratch, to the next.
  int64_t slotLength = 0;
  /// A power of two that divides the origin's last index.
  int64_t originMultiple = 1024;
};

/// The layout of the tile.alloc behind a memref, if it has one.
std::optional<Layout> sharedLayoutOf(mlir::Value memory);

/// Whether a window's runs of 16 bytes are known, with no test at run time, to be aligned and
/// inside a tile.alloc. ldmatrix and its kin need that.
bool hasWholeSharedRuns(const DispatchContext &context, mlir::Value memory, mlir::ValueRange origin,
                        llvm::ArrayRef<int64_t> shape);

} // namespace heddle::tile
