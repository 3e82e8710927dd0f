// The [input-limit] on what a back end writes out element by element. A few digits in a type could
// otherwise take it hours, or all memory.
#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr int64_t kLargestVector = 1 << 16, kLargestSplat = 1 << 28;

/// A double, since the product may overflow.
double countOf(ArrayRef<int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>());
}

LogicalResult checkType(Type type, Location location) {
  ArrayRef<int64_t> shape;
  if (auto vector = dyn_cast<VectorType>(type))
    shape = vector.getShape();
  else if (auto fragment = dyn_cast<gpu::MMAMatrixType>(type))
    shape = fragment.getShape();
  if (countOf(shape) <= kLargestVector)
    return success();
  return emitError(location, Code::InputLimit)
         << type << " would be unrolled, and is over the limit of " << kLargestVector
         << " elements; use a loop";
}

LogicalResult checkOp(Operation *op) {
  for (Type type : llvm::concat<Type>(TypeRange(op->getOperands()), TypeRange(op->getResults())))
    if (failed(checkType(type, op->getLoc())))
      return failure();
  if (!isa<arith::ConstantOp, memref::GlobalOp>(op))
    return success();
  // Zeros take no room in an object file.
  for (NamedAttribute attribute : op->getAttrs())
    if (auto splat = dyn_cast<SplatElementsAttr>(attribute.getValue());
        splat && countOf(splat.getType().getShape()) > kLargestSplat &&
        llvm::any_of(splat.getRawData(), std::identity()))
      return emitError(op->getLoc(), Code::InputLimit)
             << "this constant is over the limit of " << kLargestSplat
             << " elements; fill a buffer instead";
  return success();
}

} // namespace

const NamedPass kCheckSizes("check-sizes", "Refuse vectors and constants that are too large",
                            onEachOp<checkOp>, NamedPass::kOnlyChecks);

} // namespace heddle
