#include "lowering/tile/windows/Polynomial.h"

#include "dialects/tile/Tile.h"
#include "lowering/tile/Shapes.h"
#include "values/Arguments.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// A value that would need more stays one factor.
constexpr size_t kMostTerms = 32, kMostFactors = 8;

Axes without(Axes axes, int64_t position) {
  axes.erase(axes.begin() + position);
  return axes;
}

Axes allAxesOf(Value value) {
  return llvm::to_vector<4>(llvm::seq<int64_t>(shapeOf(value).size()));
}

std::optional<int64_t> constantIn(Value value) {
  APInt number;
  return matchPattern(value, m_ConstantInt(&number)) ? number.trySExtValue() : std::nullopt;
}

/// Whether an llvm.intr.assume that every block gets to says that it is not negative.
bool isAssumedNonNegative(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto compare = dyn_cast<arith::CmpIOp>(user);
    using enum arith::CmpIPredicate;
    return compare && compare.getLhs() == value && constantIn(compare.getRhs()).value_or(-1) >= 0 &&
           llvm::is_contained({sge, sgt}, compare.getPredicate()) &&
           llvm::any_of(compare->getUsers(), [&](Operation *each) {
             return isa<LLVM::AssumeOp>(each) && each->getBlock() == value.getParentBlock();
           });
  });
}

} // namespace

// Coefficients wrap around at 64 bits, as the indices do.
void Polynomial::add(const Term &term, int64_t coefficient) {
  if ((terms[term] = uint64_t(terms[term]) + coefficient) == 0)
    terms.erase(term);
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms.empty())
    return 0;
  return terms.rbegin()->first.empty() ? std::optional(terms.begin()->second) : std::nullopt;
}

Polynomial Polynomial::filter(function_ref<bool(const Term &)> keeps) const {
  Polynomial kept = *this;
  std::erase_if(kept.terms, [&](const auto &each) { return !keeps(each.first); });
  return kept;
}

Polynomial operator+(Polynomial left, const Polynomial &right) {
  for (const auto &[term, coefficient] : right.terms)
    left.add(term, coefficient);
  return left;
}

Polynomial operator*(const Polynomial &left, const Polynomial &right) {
  Polynomial product;
  for (const auto &[first, x] : left.terms)
    for (const auto &[second, y] : right.terms) {
      Term both;
      std::ranges::merge(first, second, std::back_inserter(both));
      product.add(both, uint64_t(x) * y);
    }
  return product;
}

Polynomial Polynomials::of(const Factor &factor) {
  int number = llvm::find(factors, factor) - factors.begin();
  if (number == std::ssize(factors))
    factors.push_back(factor);
  return {1, {number}};
}

Polynomial Polynomials::of(Value integer) { return of(integer, allAxesOf(integer)); }

Polynomial Polynomials::of(Value integer, const Axes &axes) {
  // Entered first, so that a value which a loop carries stands for itself in its own update.
  auto [entry, isNew] = expanded.try_emplace({integer.getAsOpaquePointer(), axes});
  if (isNew) {
    entry->second = of(Factor{integer, axes});
    Polynomial sum = expand(integer, axes);
    if (sum.terms.size() <= kMostTerms &&
        llvm::all_of(sum.terms, [](auto &each) { return each.first.size() <= kMostFactors; }))
      entry->second = sum;
  }
  return entry->second;
}

Polynomial Polynomials::expand(Value integer, const Axes &axes) {
  Polynomial itself = of(Factor{integer, axes});
  Operation *op = integer.getDefiningOp();
  if (std::optional<int64_t> constant = constantIn(integer))
    return *constant;
  if (!op)
    return closedForm(cast<BlockArgument>(integer)).value_or(itself);
  if (auto iota = dyn_cast<IotaOp>(op))
    return of(Factor{nullptr, {axes[iota.getAxis()]}});
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return of(broadcast.getSource(), without(axes, broadcast.getAxis()));
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    return of(splat.getInput());

  // Narrower integers are meant to wrap.
  Type element = getElementTypeOrSelf(integer);
  if (!element.isIndex() && element.getIntOrFloatBitWidth() < 32)
    return itself;
  auto operand = [&](int position) { return of(op->getOperand(position), axes); };
  if (isa<arith::ExtSIOp, arith::IndexCastOp>(op))
    return operand(0);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp>(op))
    return itself;
  Polynomial left = operand(0), right = operand(1);
  if (isa<arith::ShLIOp>(op))
    return uint64_t(right.constant().value_or(-1)) < 31 ? left * (1 << *right.constant()) : itself;
  return isa<arith::AddIOp>(op)   ? left + right
         : isa<arith::SubIOp>(op) ? left - right
                                  : left * right;
}

/// For a scalar that grows by the same amount in each iteration.
std::optional<Polynomial> Polynomials::closedForm(BlockArgument carried) {
  auto loop = dyn_cast<scf::ForOp>(carried.getOwner()->getParentOp());
  if (!loop || carried == loop.getInductionVar() || isa<TensorType>(carried.getType()))
    return std::nullopt;
  // What is expanded on the way has `carried` as a factor, and must not be remembered so.
  auto before = expanded;
  Polynomial growth = of(loop.getTiedLoopYieldedValue(carried)->get()) - of(carried);
  for (const auto &[key, sum] : std::map(expanded))
    if (!before.contains(key))
      expanded.erase(key);
  for (const Term &term : llvm::make_first_range(growth.terms))
    if (llvm::any_of(term,
                     [&](int each) { return !loop.isDefinedOutsideOfLoop(factors[each].value); }))
      return std::nullopt;

  Polynomial start = of(loop.getTiedLoopInit(carried)->get());
  int64_t step = constantIn(loop.getStep()).value_or(0);
  if (step > 0 && constantIn(loop.getLowerBound()) == 0 &&
      llvm::all_of(growth.terms, [&](auto &each) { return each.second % step == 0; })) {
    for (int64_t &coefficient : llvm::make_second_range(growth.terms))
      coefficient /= step;
    return start + growth * of(loop.getInductionVar());
  }
  Value &trip = trips[loop];
  if (!trip) {
    auto b = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getBody());
    trip = arith::DivUIOp::create(
        b, arith::SubIOp::create(b, loop.getInductionVar(), loop.getLowerBound()), loop.getStep());
    signs[trip] = true;
  }
  return start + growth * of(Factor{trip, {}});
}

SmallVector<Conjunct> Polynomials::conjunctsOf(Value mask) {
  SmallVector<Conjunct> all;
  if (mask)
    split(mask, allAxesOf(mask), all);
  return all;
}

void Polynomials::split(Value mask, const Axes &axes, SmallVector<Conjunct> &all) {
  if (matchPattern(mask, m_One()))
    return;
  if (auto both = mask.getDefiningOp<arith::AndIOp>(); both && all.size() < kMostTerms) {
    split(both.getLhs(), axes, all);
    return split(both.getRhs(), axes, all);
  }
  if (auto broadcast = mask.getDefiningOp<BroadcastOp>())
    return split(broadcast.getSource(), without(axes, broadcast.getAxis()), all);
  if (auto splat = mask.getDefiningOp<tensor::SplatOp>())
    return split(splat.getInput(), {}, all);

  Conjunct &conjunct = all.emplace_back(Conjunct{{mask, axes}});
  auto compare = mask.getDefiningOp<arith::CmpIOp>();
  using enum arith::CmpIPredicate;
  if (!compare || !llvm::is_contained({slt, sle, sgt, sge}, compare.getPredicate()))
    return;
  // The condition is `excess < 0`.
  Polynomial left = of(compare.getLhs(), axes), right = of(compare.getRhs(), axes);
  Polynomial excess =
      llvm::is_contained({slt, sle}, compare.getPredicate()) ? left - right : right - left;
  excess = excess - llvm::is_contained({sle, sge}, compare.getPredicate());
  Polynomial scalar = excess.filter([&](const Term &term) { return !varies(term); });
  for (int64_t axis : axes)
    for (int64_t sign : {1, -1})
      if (excess - scalar == of(Factor{nullptr, {axis}}) * sign)
        conjunct = {{mask, axes}, axis, sign > 0, sign > 0 ? scalar * -1 : scalar + 1};
}

bool Polynomials::varies(const Term &term, std::optional<int64_t> axis) const {
  return llvm::any_of(term, [&](int each) {
    return axis ? llvm::is_contained(factors[each].axes, *axis) : !factors[each].axes.empty();
  });
}

std::optional<Polynomial> Polynomials::strideAlong(const Polynomial &sum, int64_t axis) const {
  Polynomial stride;
  for (auto [whole, coefficient] : sum.terms) {
    if (!varies(whole, axis))
      continue;
    Term term = whole;
    auto *iota =
        llvm::find_if(term, [&](int each) { return factors[each] == Factor{nullptr, {axis}}; });
    if (iota == term.end())
      return std::nullopt;
    term.erase(iota);
    if (varies(term))
      return std::nullopt;
    stride.add(term, coefficient);
  }
  return stride;
}

bool Polynomials::isNonNegative(const Polynomial &sum) {
  auto isSo = [&](int each) { return !factors[each].value || isNonNegative(factors[each].value); };
  return llvm::all_of(
      sum.terms, [&](auto &each) { return each.second > 0 && llvm::all_of(each.first, isSo); });
}

bool Polynomials::isNonNegative(Value integer) {
  if (auto [entry, isNew] = signs.try_emplace(integer, false); !isNew)
    return entry->second;
  auto isSo = [&](Value value) { return isNonNegative(of(value)); };
  auto decide = [&] {
    if (attributeOfArgument(integer, kNonNegativeAttr) || isAssumedNonNegative(integer))
      return true;
    if (scf::ForOp loop = scf::getForInductionVarOwner(integer))
      return isSo(loop.getLowerBound());
    Operation *op = integer.getDefiningOp();
    if (!op || isa<gpu::BlockIdOp, gpu::GridDimOp, arith::ExtUIOp>(op))
      return op != nullptr;
    // A group that is clipped to what remains has a positive size in every block with work to do.
    auto clipped =
        isa<arith::DivSIOp>(op) ? op->getOperand(1).getDefiningOp<arith::MinSIOp>() : nullptr;
    if (clipped && constantIn(clipped.getRhs()).value_or(0) > 0)
      return isSo(op->getOperand(0));
    if (isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivSIOp, arith::MinSIOp>(op))
      return llvm::all_of(op->getOperands(), isSo);
    if (isa<arith::MaxSIOp, arith::AndIOp>(op))
      return llvm::any_of(op->getOperands(), isSo);
    if (isa<arith::SelectOp>(op))
      return llvm::all_of(op->getOperands().drop_front(), isSo);
    return isa<arith::RemSIOp, arith::RemUIOp, arith::ShRSIOp>(op) && isSo(op->getOperand(0));
  };
  bool result = decide();
  return signs[integer] = result;
}

Value spreadOver(KernelBuilder &b, const Factor &from, ArrayRef<int64_t> shape, const Axes &to) {
  auto positionOf = [&](int64_t axis) -> int64_t { return llvm::find(to, axis) - to.begin(); };
  return spread(b, from.value, llvm::map_to_vector(from.axes, positionOf), shape);
}

Value Polynomials::build(KernelBuilder &b, const Polynomial &sum, ArrayRef<int64_t> shape,
                         const Axes &axes) {
  Type i64 = b.getI64Type();
  Index scalar;
  Value tiles;
  for (const auto &[term, coefficient] : sum.terms) {
    Index multiplier = coefficient;
    SmallVector<Value> parts;
    for (int number : term) {
      auto [value, along] = factors[number];
      if (along.empty())
        multiplier = multiplier * b.index(castIntegers(b, value, b.getIndexType()));
      else if (!value)
        parts.push_back(
            IotaOp::create(b, tileType(shape, i64), llvm::find(axes, along[0]) - axes.begin()));
      else
        parts.push_back(spreadOver(b, {castIntegers(b, value, i64), along}, shape, axes));
    }
    if (parts.empty()) {
      scalar += multiplier;
      continue;
    }
    Value product = reshaped(b, castIntegers(b, b.value(multiplier), i64), shape);
    for (Value part : parts)
      product = b.make<arith::MulIOp>(part, product);
    tiles = tiles ? b.make<arith::AddIOp>(tiles, product) : product;
  }
  if (shape.empty())
    return b.value(scalar);
  Value base = reshaped(b, castIntegers(b, b.value(scalar), i64), shape);
  return tiles ? b.make<arith::AddIOp>(tiles, base) : base;
}

} // namespace heddle::tile
