#include "analysis/kernels/IndexedAccess.h"

#include "values/Arithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

std::optional<IndexedAccess> indexedAccessOf(Operation *op) {
  using Found = std::optional<IndexedAccess>;
  auto plain = [](Value source, ValueRange indices, Type moved) {
    return IndexedAccess{source, indices, {}, moved};
  };
  return TypeSwitch<Operation *, Found>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>([&](auto access) {
        return plain(access.getMemref(), access.getIndices(),
                     access.getMemRefType().getElementType());
      })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto access) {
        return plain(access.getBase(), access.getIndices(), access.getVectorType());
      })
      .Case([&](tensor::ExtractOp access) {
        return plain(access.getTensor(), access.getIndices(), access.getType());
      })
      .Case([&](tensor::InsertOp access) {
        return plain(access.getDest(), access.getIndices(), access.getScalar().getType());
      })
      .Case<affine::AffineLoadOp, affine::AffineStoreOp>([](auto access) {
        return IndexedAccess{access.getMemRef(), access.getMapOperands(), access.getAffineMap(),
                             access.getMemRefType().getElementType()};
      })
      .Default(std::nullopt);
}

std::vector<Samples> IndexedAccess::indices(ValueAnalysis &values) const {
  std::vector<Samples> given, results;
  for (Value operand : operands)
    given.push_back(values.of(operand).samples);
  if (!map)
    return given;
  for (AffineExpr expression : map.getResults())
    results.push_back(evaluateAffine(expression, map.getNumDims(), given));
  return results;
}

} // namespace heddle
