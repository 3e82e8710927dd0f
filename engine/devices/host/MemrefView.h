// A memref at run time.
#pragma once

#include "mlir/IR/BuiltinTypes.h"

#include <span>
#include <variant>

namespace heddle {

struct MemrefView {
  /// Reads the slots of a ranked or unranked memref, as backends/host/HostCode.h lays them out.
  static MemrefView read(mlir::BaseMemRefType type, const int64_t *slots);
  /// Row-major, and not yet anywhere.
  static MemrefView dense(mlir::Type element, llvm::ArrayRef<int64_t> sizes);
  /// The slots of a ranked memref.
  using Slots = llvm::SmallVector<int64_t, 16>;
  Slots slots() const;

  int64_t rank() const { return sizes.size(); }
  int64_t count() const;
  bool isDense() const;
  /// The first element.
  std::byte *data() const { return aligned + offset * elementSize; }
  /// From the lowest element to the end of the highest.
  std::span<std::byte> extent() const;

  mlir::Type element;
  int64_t elementSize = 0;
  std::byte *allocated = nullptr;
  std::byte *aligned = nullptr;
  int64_t offset = 0;
  llvm::SmallVector<int64_t> sizes;
  llvm::SmallVector<int64_t> strides;
};

/// A memref, or the address of any other value.
using KernelArgument = std::variant<MemrefView, void *>;

/// Visits, in row-major order, the longest runs of elements that are contiguous in both views,
/// which have one shape.
void forEachRun(const MemrefView &first, const MemrefView &second,
                llvm::function_ref<void(std::byte *, std::byte *, int64_t count)> visit);

} // namespace heddle
