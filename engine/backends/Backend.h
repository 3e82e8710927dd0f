// What takes thread-level kernels to the code of one kind of target.
#pragma once

#include "hardware/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace heddle {

/// Defined once at namespace scope, it registers itself.
class Backend {
public:
  Backend(TargetKind kind, std::vector<llvm::StringRef> formats);
  virtual ~Backend() = default;

  /// Null for a kind of the caller's own.
  static const Backend *of(const Target &target);

  /// For what only the launches can tell, before the kernels are put into one module.
  virtual void readLaunches(mlir::ModuleOp program) const {}
  /// With `lineMarkers`, assembly names the source line of each run of instructions. Throws Error.
  virtual std::string emit(mlir::gpu::GPUModuleOp kernels, const Target &target,
                           llvm::StringRef format, bool lineMarkers) const = 0;

  /// Of kOutputFormats.
  const std::vector<llvm::StringRef> formats;
};

} // namespace heddle
