// The tiles of indices that loops carry. In
//
//     for k:  t = gather x[p];  p = p + splat(64)
//
// p is its first value plus a scalar, and once the gather is a window, nothing needs the tile.
#include "lowering/tile/Shapes.h"
#include "lowering/tile/windows/Steps.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace heddle::tile {
namespace {

bool isUniform(Value tile) {
  SplatElementsAttr splat;
  return tile.getDefiningOp<tensor::SplatOp>() || matchPattern(tile, m_Constant(&splat));
}

/// The scalar by which `next` exceeds `carried`. Null if it is no scalar. Without a builder it only
/// tells whether there is one.
Value growthOf(Value next, Value carried, KernelBuilder *b) {
  if (next == carried)
    return b ? b->zero(getElementTypeOrSelf(next)) : next;
  Operation *op = next.getDefiningOp();
  if (auto choice = dyn_cast_or_null<arith::SelectOp>(op);
      choice && !isa<TensorType>(choice.getCondition().getType())) {
    Value then = growthOf(choice.getTrueValue(), carried, b);
    Value otherwise = growthOf(choice.getFalseValue(), carried, b);
    return !then || !otherwise ? nullptr
           : b                 ? b->select(choice.getCondition(), then, otherwise)
                               : next;
  }
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    return nullptr;
  bool isAdded = isa<arith::AddIOp>(op), stepIsFirst = isAdded && isUniform(op->getOperand(0));
  Value step = op->getOperand(!stepIsFirst);
  Value earlier = isUniform(step) ? growthOf(op->getOperand(stepIsFirst), carried, b) : nullptr;
  if (!earlier || !b)
    return earlier;
  return isAdded ? b->make<arith::AddIOp>(earlier, uniformOf(*b, step))
                 : b->make<arith::SubIOp>(earlier, uniformOf(*b, step));
}

} // namespace

void carryScalars(scf::ForOp loop) {
  IRRewriter rewriter(loop);
  for (size_t position = 0, count = loop.getNumResults(); position < count; ++position) {
    Value carried = loop.getRegionIterArg(position), first = loop.getInitArgs()[position];
    Type element = getElementTypeOrSelf(carried);
    if (!isa<TensorType>(carried.getType()) || !element.isIntOrIndex() ||
        !growthOf(loop.getYieldedValues()[position], carried, nullptr))
      continue;
    KernelBuilder b(loop.getLoc(), loop);
    Value zero = b.zero(element);
    b.setInsertionPoint(loop.getBody()->getTerminator());
    Value growth = growthOf(loop.getYieldedValues()[position], carried, &b);
    auto grow = [&](OpBuilder &builder, Location location, ArrayRef<BlockArgument> sums) {
      return SmallVector<Value>{arith::AddIOp::create(builder, location, sums[0], growth)};
    };
    loop = cast<scf::ForOp>(**loop.replaceWithAdditionalYields(rewriter, zero, false, grow));
    auto derive = [&](Value tile, Value sum) {
      tile.replaceAllUsesWith(arith::AddIOp::create(b, first, reshaped(b, sum, shapeOf(tile))));
    };
    b.setInsertionPointToStart(loop.getBody());
    derive(loop.getRegionIterArg(position), loop.getRegionIterArgs().back());
    b.setInsertionPointAfter(loop);
    derive(loop.getResult(position), loop.getResults().back());
  }
}

void dropIdleValues(scf::ForOp loop) {
  for (auto [carried, first, result, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs(), loop.getResults(),
                 *loop.getYieldedValuesMutable())) {
    SetVector<Value> reached;
    reached.insert(carried);
    bool isIdle = result.use_empty();
    for (size_t each = 0; isIdle && each < reached.size(); ++each)
      for (OpOperand &use : reached[each].getUses()) {
        Operation *user = use.getOwner();
        isIdle &=
            &use == &next || (isPure(user) && user->getNumResults() && !user->getNumRegions());
        reached.insert_range(user->getResults());
      }
    // Canonicalization removes what is passed on unchanged.
    if (isIdle)
      next.set(first);
  }
}

} // namespace heddle::tile
