// The steps of Mend.cpp. They throw Error.
#pragma once

#include "hardware/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

/// The pass that is about to run.
struct UpstreamPass {
  mlir::Operation *op;
  /// As in a pipeline's text.
  std::string options;

  /// For values with no spaces.
  llvm::StringRef option(llvm::StringRef name) const;
};

/// Hands a step's error to the pass manager. What has no place is put at `fallback`.
mlir::LogicalResult report(const Error &error, mlir::Location fallback);

/// Upstream takes any chip that LLVM knows. For one that is not in the table, this is the newest
/// whose code it runs, or else a stand-in with no matrix instructions.
Target targetOfChip(llvm::StringRef chip);

/// Turns scf into cf in each function where a loop or branch carries a !gpu.mma_matrix.
void unstructureMatrixLoops(const UpstreamPass &pass);
/// Refuses the AMD ops that the pass's chipset lacks.
void checkChipset(const UpstreamPass &pass);
void prepareForNvvm(const UpstreamPass &pass);
void prepareForRocdl(const UpstreamPass &pass);
void prepareForSpirv(const UpstreamPass &pass);
void prepareHostOps(const UpstreamPass &pass);

/// gpu-module-to-binary, with no need of a vendor's toolkit.
void serializeModules(const UpstreamPass &pass);

/// What a module needs besides LLVM's transcendental intrinsics, which GPUs cannot select.
struct MissingMath {
  /// The functions of libdevice and ocml.
  bool vendorFunctions = true;
  /// The exp and log intrinsics on 32 bits or fewer.
  bool narrowExpAndLog = true;
};

/// Makes kernels in the LLVM dialect call the portable math library for these.
void supplyMath(mlir::gpu::GPUModuleOp kernels, MissingMath missing);

} // namespace heddle
