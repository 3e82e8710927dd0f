// How a kernel is launched, as far as the text says.
#pragma once

#include "analysis/Document.h"
#include "hardware/Target.h"

namespace heddle {

/// Each is missing where it is not a constant.
using PartialExtent = std::array<std::optional<int64_t>, 3>;

struct KnownLaunch {
  /// A gpu.func or a gpu.launch. Null if a launch names a kernel that is missing or broken.
  mlir::Operation *kernel = nullptr;
  /// A gpu.launch_func or that gpu.launch. Null if the file does not launch the kernel.
  mlir::Operation *site = nullptr;
  PartialExtent grid, block, cluster{1, 1, 1};
  std::optional<int64_t> dynamicSharedBytes = 0;

  std::optional<int64_t> threads() const;
};

/// For a gpu.launch or a gpu.launch_func; nothing for another op.
std::optional<KnownLaunch> launchAt(mlir::Operation *site, Document &document);

/// A gpu.launch, or a gpu.func that is marked as a kernel.
bool isKernelOp(mlir::Operation *op);

/// The kernel around an op. May be null.
mlir::Operation *kernelAround(mlir::Operation *op);

/// The first few launches of a kernel of this unit. If there is none, one without a site, which has
/// the sizes that the kernel promises.
std::vector<KnownLaunch> launchesOf(mlir::Operation *kernel, Document &document, const Unit &unit);

/// Visits the ops of a function or a kernel, without those of the launches and functions in it.
void walkOwnOps(mlir::Operation *root, llvm::function_ref<void(mlir::Operation *)> visit);

} // namespace heddle
