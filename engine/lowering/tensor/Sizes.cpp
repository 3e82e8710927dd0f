#include "lowering/tensor/Sizes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

void assertSizes(KernelBuilder &host, const Nest &nest, ArrayRef<Value> extents) {
  auto compare = [&](arith::CmpIPredicate predicate, Value left, Value right) {
    return host.make<arith::CmpIOp>(predicate, left, right);
  };
  Value fits = arith::ConstantIntOp::create(host, 1, 1);
  Value isEmpty = arith::ConstantIntOp::create(host, 0, 1);
  for (Value extent : extents)
    isEmpty =
        host.make<arith::OrIOp>(isEmpty, compare(arith::CmpIPredicate::eq, extent, host.value(0)));
  for (const IndexedOperand &access : nest.accesses)
    for (auto [axis, position] : llvm::enumerate(access.map.getResults())) {
      Value size = sizeOf(host, access.value, axis), holds = fits;
      if (auto loop = dyn_cast<AffineDimExpr>(position)) {
        holds = compare(arith::CmpIPredicate::eq, extents[loop.getPosition()], size);
      } else if (access.isLinear()) {
        Index last = access.coefficient(axis, kNoLoop);
        for (auto [loop, extent] : llvm::enumerate(extents))
          last += (host.index(extent) - 1) * access.coefficient(axis, loop);
        holds = host.make<arith::OrIOp>(isEmpty,
                                        compare(arith::CmpIPredicate::slt, host.value(last), size));
      }
      fits = host.make<arith::AndIOp>(fits, holds);
    }
  if (!matchPattern(fits, m_One()))
    cf::AssertOp::create(host, fits, "the sizes of this op's operands do not agree");
}

} // namespace

Value sizeOf(KernelBuilder &host, Value array, int axis) {
  // A result has the sizes of the operand that it replaces, and those are known earlier.
  while (auto op = array.getDefiningOp<DestinationStyleOpInterface>())
    array = op.getTiedOpOperand(cast<OpResult>(array))->get();
  return linalg::createOrFoldDimOp(host, host.getLoc(), array, axis);
}

SmallVector<Value> measureLoops(KernelBuilder &host, const Nest &nest) {
  SmallVector<Value> extents(nest.size());
  for (const IndexedOperand &access : nest.accesses)
    for (auto [axis, position] : llvm::enumerate(access.map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(position))
        if (Value &known = extents[loop.getPosition()];
            !known || !access.memoryType().isDynamicDim(axis))
          known = sizeOf(host, access.value, axis);
  llvm::replace(extents, Value(), host.value(1));
  assertSizes(host, nest, extents);
  return extents;
}

} // namespace heddle::tensors
