// Launching the faster copy of a kernel that lowering/gpu/Specialization.h describes.
#pragma once

#include "devices/host/KernelTable.h"

namespace heddle {

struct SpecializedLaunch {
  Launch launch;
  /// The arguments that follow the kernel's own.
  Extent3 grid;
  llvm::SmallVector<TensorMap, 4> maps;
};

/// Nothing if `copy` cannot stand in for this launch, so that the kernel itself has to run.
std::optional<SpecializedLaunch> specializeLaunch(const LoadedKernel &copy, const Launch &launch,
                                                  llvm::ArrayRef<KernelArgument> arguments,
                                                  Device &device);

} // namespace heddle
