#include "lowering/tensor/Sizes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

void assertSizes(ImplicitLocOpBuilder &host, const Nest &nest, ArrayRef<Value> extents) {
  auto index = [&](int64_t constant) { return arith::ConstantIndexOp::create(host, constant); };
  auto compare = [&](arith::CmpIPredicate predicate, Value left, Value right) {
    return host.createOrFold<arith::CmpIOp>(predicate, left, right);
  };
  Value fits = arith::ConstantIntOp::create(host, 1, 1);
  Value isEmpty = arith::ConstantIntOp::create(host, 0, 1);
  for (Value extent : extents)
    isEmpty = host.createOrFold<arith::OrIOp>(isEmpty,
                                              compare(arith::CmpIPredicate::eq, extent, index(0)));
  for (const Access &access : nest.accesses)
    for (auto [axis, position] : llvm::enumerate(access.map.getResults())) {
      Value size = sizeOf(host, access.value, axis), holds = fits;
      if (auto loop = dyn_cast<AffineDimExpr>(position)) {
        holds = compare(arith::CmpIPredicate::eq, extents[loop.getPosition()], size);
      } else if (access.isLinear()) {
        Value last = index(access.coefficient(axis, kNoLoop));
        for (auto [loop, extent] : llvm::enumerate(extents)) {
          Value steps = host.createOrFold<arith::SubIOp>(extent, index(1));
          Value reach =
              host.createOrFold<arith::MulIOp>(steps, index(access.coefficient(axis, loop)));
          last = host.createOrFold<arith::AddIOp>(last, reach);
        }
        holds = host.createOrFold<arith::OrIOp>(isEmpty,
                                                compare(arith::CmpIPredicate::slt, last, size));
      }
      fits = host.createOrFold<arith::AndIOp>(fits, holds);
    }
  if (!matchPattern(fits, m_One()))
    cf::AssertOp::create(host, fits, "the sizes of this op's operands do not agree");
}

} // namespace

Value sizeOf(ImplicitLocOpBuilder &host, Value array, int axis) {
  // A result has the sizes of the operand that it replaces, and those are known earlier.
  while (auto op = array.getDefiningOp<DestinationStyleOpInterface>())
    array = op.getTiedOpOperand(cast<OpResult>(array))->get();
  return linalg::createOrFoldDimOp(host, host.getLoc(), array, axis);
}

SmallVector<Value> measureLoops(ImplicitLocOpBuilder &host, const Nest &nest) {
  SmallVector<Value> extents(nest.size());
  for (const Access &access : nest.accesses)
    for (auto [axis, position] : llvm::enumerate(access.map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(position))
        if (Value &known = extents[loop.getPosition()];
            !known || !access.memoryType().isDynamicDim(axis))
          known = sizeOf(host, access.value, axis);
  llvm::replace(extents, Value(), Value(arith::ConstantIndexOp::create(host, 1)));
  assertSizes(host, nest, extents);
  return extents;
}

} // namespace heddle::tensors
