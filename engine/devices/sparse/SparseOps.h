// The run time of the gpu dialect's sparse ops: their handles, and their checks.
#pragma once

#include "devices/host/Frame.h"
#include "devices/sparse/SparseLibrary.h"

#include <map>

namespace heddle {

class SparseOps {
public:
  explicit SparseOps(Device &device) : device(device) {}

  /// Runs an op on `stream`. Throws Error.
  void run(const Frame &frame, Stream stream);

private:
  friend class SparseHandlers;

  SparseLibrary &library();

  Device &device;
  std::unique_ptr<SparseLibrary> lazyLibrary;
  /// A handle is a number that is never used again, so a stale one is noticed.
  int64_t lastHandle = 0;
  std::map<int64_t, DenseTensor> tensors;
  std::map<int64_t, SparseMatrix> matrices;
  std::map<int64_t, std::unique_ptr<SpGemm>> products;
};

/// Whether the op makes or takes a sparse handle.
bool isSparseOp(mlir::Operation *op);

} // namespace heddle
