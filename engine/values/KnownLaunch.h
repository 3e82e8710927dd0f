// How a kernel is launched, as far as the text says.
#pragma once

#include "mlir/IR/Operation.h"

#include <array>
#include <optional>

namespace heddle {

/// Each is missing where it is not a constant.
using PartialExtent = std::array<std::optional<int64_t>, 3>;

struct KnownLaunch {
  /// A gpu.launch or a function. Null if a launch names a kernel that is missing or broken.
  mlir::Operation *kernel = nullptr;
  /// A gpu.launch_func or that gpu.launch. Null if the file does not launch the kernel.
  mlir::Operation *site = nullptr;
  PartialExtent grid, block, cluster{1, 1, 1};
  std::optional<int64_t> dynamicSharedBytes = 0;

  /// What holds for every launch: the block size, if the function has a known_block_size.
  static KnownLaunch of(mlir::Operation *function);

  std::optional<int64_t> threads() const;
};

/// A gpu.launch, or a gpu.func that is marked as a kernel.
bool isKernelOp(mlir::Operation *op);

} // namespace heddle
