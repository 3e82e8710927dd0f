// Kernels often keep a load inside its array with `rows % M`, and mask only the store:
//
//     a = load A[(first + i) % M, k];   c = mma(a, b);   store c to C[first + i, j] if first + i <
//     M
//
// Row i of a reaches only row i of c, so the rows that wrap around are never stored. They may as
// well be zeros, and then the load is a window that ends at M.
#include "lowering/tile/windows/Steps.h"

#include "dialects/tile/Tile.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Follows the elements of a tile whose index along one axis is `bound` or more.
class Excess {
public:
  Excess(const Polynomial &bound, Polynomials &algebra) : bound(bound), algebra(algebra) {}

  bool isDropped(Value tile, int64_t axis) {
    return !seen.insert({tile, axis}).second ||
           llvm::all_of(tile.getUses(), [&](OpOperand &use) { return isDropped(use, axis); });
  }

private:
  bool isDropped(OpOperand &use, int64_t axis) {
    Operation *user = use.getOwner();
    auto inResults = [&](int64_t along) {
      return llvm::all_of(user->getResults(), [&](Value each) { return isDropped(each, along); });
    };
    if (user->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(user))
      return inResults(axis);
    if (auto mma = dyn_cast<MmaOp>(user)) {
      unsigned operand = use.getOperandNumber();
      int64_t along =
          axis ^ (operand == 0 ? mma.getTransposeA() : operand == 1 && mma.getTransposeB());
      return (operand == 2 || along == operand) && inResults(along);
    }
    if (isa<TransposeOp>(user))
      return inResults(1 - axis);
    if (auto broadcast = dyn_cast<BroadcastOp>(user))
      return inResults(axis + (axis >= int64_t(broadcast.getAxis())));
    if (auto reduce = dyn_cast<ReduceOp>(user); reduce && int64_t(reduce.getAxis()) != axis)
      return inResults(axis - (axis > int64_t(reduce.getAxis())));
    if (auto loop = dyn_cast<scf::ForOp>(user))
      return isCarriedAway(loop, loop.getTiedLoopResult(&use).getResultNumber(), axis);
    if (isa<scf::YieldOp>(user)) {
      if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp()))
        return isCarriedAway(loop, use.getOperandNumber(), axis);
      return isa<scf::IfOp>(user->getParentOp()) &&
             isDropped(user->getParentOp()->getResult(use.getOperandNumber()), axis);
    }
    if (auto store = dyn_cast<ScatterOp>(user))
      return &use == &store.getValueMutable() && masks(store.getMask(), axis);
    auto update = dyn_cast<AtomicOp>(user);
    return update && &use == &update.getValueMutable() && masks(update.getMask(), axis);
  }

  /// The bound has to mean the same in the next iteration.
  bool isCarriedAway(scf::ForOp loop, unsigned position, int64_t axis) {
    for (const Term &term : llvm::make_first_range(bound.terms))
      if (llvm::any_of(term,
                       [&](int each) { return !loop.isDefinedOutsideOfLoop(algebra[each].value); }))
        return false;
    return isDropped(loop.getRegionIterArg(position), axis) &&
           isDropped(loop.getResult(position), axis);
  }

  bool masks(Value mask, int64_t axis) {
    return llvm::any_of(algebra.conjunctsOf(mask), [&](const Conjunct &each) {
      return each.axis == axis && each.isUpper && each.bound == bound;
    });
  }

  const Polynomial &bound;
  Polynomials &algebra;
  DenseSet<std::pair<Value, int64_t>> seen;
};

} // namespace

void unwrap(Value loaded, Polynomial &offsets, SmallVector<Conjunct> &mask, Polynomials &algebra) {
  std::map<int, Polynomial> replacements;
  for (const Term &term : llvm::make_first_range(offsets.terms))
    for (int number : term) {
      Factor factor = algebra[number];
      auto wrap = factor.axes.size() == 1 && factor.value
                      ? factor.value.getDefiningOp<arith::RemSIOp>()
                      : nullptr;
      if (!wrap || replacements.contains(number))
        continue;
      int64_t axis = factor.axes[0];
      Polynomial index = algebra.of(wrap.getLhs(), {axis}),
                 size = algebra.of(wrap.getRhs(), {axis});
      Polynomial bound = size - (index - algebra.of(Factor{nullptr, {axis}}));
      bool isScalar =
          llvm::none_of(bound.terms, [&](auto &each) { return algebra.varies(each.first); });
      if (!isScalar || !algebra.isNonNegative(index) ||
          !Excess(bound, algebra).isDropped(loaded, axis))
        continue;
      replacements[number] = index;
      mask.push_back({{}, axis, /*isUpper=*/true, bound});
    }

  Polynomial replaced;
  for (const auto &[term, coefficient] : offsets.terms) {
    Polynomial product = coefficient;
    for (int number : term)
      product = product *
                (replacements.contains(number) ? replacements[number] : Polynomial(1, {number}));
    replaced = replaced + product;
  }
  offsets = replaced;
}

} // namespace heddle::tile
