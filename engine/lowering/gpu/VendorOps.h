// Which chips have which of their vendor's ops. LLVM aborts on an instruction that its chip lacks,
// or worse, encodes it all the same. The catalogue answers for the matrix instructions in it.
#pragma once

#include "mlir/IR/Operation.h"

namespace heddle {

struct Target;

/// Whether it is a memref in one of AMD's buffer address spaces.
bool isFatBuffer(mlir::Type type);

/// Why the target cannot express a vendor's op, or a named barrier. Empty if nothing is known
/// against it, as for any other op.
std::string vendorObstacle(mlir::Operation *op, const Target &target);

/// Reports that as an error on the op.
mlir::LogicalResult checkVendorOp(mlir::Operation *op, const Target &target);
/// The same for the first such op of the target's own vendor.
mlir::LogicalResult checkVendorOps(mlir::Operation *root, const Target &target);

} // namespace heddle
