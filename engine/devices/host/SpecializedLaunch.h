// Launching the persistent kernel that lowering/gpu/Specialization.h describes.
#pragma once

#include "devices/Device.h"
#include "devices/host/MemrefView.h"

namespace heddle {

/// The arguments that follow the kernel's own.
struct SpecializedLaunch {
  Extent3 grid;
  llvm::SmallVector<TensorMap, 4> maps;
};

bool isPersistent(mlir::Operation *kernel);

class LaunchSpecializer {
public:
  LaunchSpecializer(mlir::Operation *kernel, Device &device);

  /// Makes `launch` that of the specialised kernel, and returns what is valid until the next call.
  /// Null if the general kernel has to run.
  SpecializedLaunch *specialize(Launch &launch, llvm::ArrayRef<KernelArgument> arguments);

private:
  struct MapRecipe {
    int64_t argument, swizzleBytes;
    llvm::ArrayRef<int64_t> box;
    mlir::DenseI64ArrayAttr axes;
    mlir::AffineMapAttr shape;
    bool mayStore;
    /// The slots of the memref that the map was last made for. It is made again only if they
    /// change.
    MemrefView::Slots madeFor;
  };

  bool runsInPairs(const Extent3 &grid) const;

  Device &device;
  llvm::ArrayRef<mlir::Type> types;
  Extent3 block;
  bool isUneven;
  std::optional<int> pairedAxis;
  llvm::SmallVector<MapRecipe, 4> recipes;
  SpecializedLaunch last;
};

} // namespace heddle
