#include "values/Arithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/Utils/InferIntRangeCommon.h"

#include <bit>

using namespace mlir;

namespace heddle {
namespace {

using Result = std::optional<int64_t>;

unsigned widthOf(Type type) { return type.isIndex() ? 64 : type.getIntOrFloatBitWidth(); }

struct BinaryOp {
  std::string_view arithName, indexName;
  bool isUnsigned;
  Result (*apply)(int64_t, int64_t);
};

// Nothing divides by a negative number, which leaves out the one quotient that overflows.
constexpr BinaryOp kBinaryOps[] = {
    {"andi", "and", false, [](int64_t a, int64_t b) -> Result { return a & b; }},
    {"ori", "or", false, [](int64_t a, int64_t b) -> Result { return a | b; }},
    {"xori", "xor", false, [](int64_t a, int64_t b) -> Result { return a ^ b; }},
    {"minsi", "mins", false, [](int64_t a, int64_t b) -> Result { return std::min(a, b); }},
    {"maxsi", "maxs", false, [](int64_t a, int64_t b) -> Result { return std::max(a, b); }},
    {"minui", "minu", true,
     [](int64_t a, int64_t b) -> Result { return std::min<uint64_t>(a, b); }},
    {"maxui", "maxu", true,
     [](int64_t a, int64_t b) -> Result { return std::max<uint64_t>(a, b); }},
    {"divsi", "divs", false, [](int64_t a, int64_t b) { return b > 0 ? Result(a / b) : Result(); }},
    {"remsi", "rems", false, [](int64_t a, int64_t b) { return b > 0 ? Result(a % b) : Result(); }},
    {"", "mod", false,
     [](int64_t a, int64_t b) { return b > 0 ? Result(llvm::mod(a, b)) : Result(); }},
    {"divui", "divu", true,
     [](int64_t a, int64_t b) { return b ? Result(uint64_t(a) / b) : Result(); }},
    {"remui", "remu", true,
     [](int64_t a, int64_t b) { return b ? Result(uint64_t(a) % b) : Result(); }},
    {"floordivsi", "floordivs", false,
     [](int64_t a, int64_t b) { return b > 0 ? Result(llvm::divideFloorSigned(a, b)) : Result(); }},
    {"ceildivsi", "ceildivs", false,
     [](int64_t a, int64_t b) { return b > 0 ? Result(llvm::divideCeilSigned(a, b)) : Result(); }},
    {"ceildivui", "ceildivu", true,
     [](int64_t a, int64_t b) {
       return b ? Result(llvm::divideCeil(uint64_t(a), uint64_t(b))) : Result();
     }},
    {"shli", "shl", true,
     [](int64_t a, int64_t b) { return uint64_t(b) < 64 ? Result(uint64_t(a) << b) : Result(); }},
    {"shrui", "shru", true,
     [](int64_t a, int64_t b) { return uint64_t(b) < 64 ? Result(uint64_t(a) >> b) : Result(); }},
    {"shrsi", "shrs", false,
     [](int64_t a, int64_t b) { return uint64_t(b) < 64 ? Result(a >> b) : Result(); }}};

Samples withoutSign(Samples samples, unsigned width) {
  if (samples.isExact() && width < 64)
    for (int64_t &value : samples.values)
      value &= llvm::maskTrailingOnes<uint64_t>(width);
  return samples;
}

Samples compare(arith::CmpIPredicate predicate, const Samples &left, const Samples &right) {
  // Sign extension keeps the unsigned order too.
  Samples result = combine(left, right, [&](int64_t a, int64_t b) {
    return arith::applyCmpPredicate(predicate, APInt(64, a), APInt(64, b));
  });
  result.splitsThreads =
      !result.isKnown() && left.isKnown() && right.isKnown() && !(left - right).isUniform();
  return result;
}

Samples select(const Samples &condition, const Samples &first, const Samples &second) {
  if (condition.isExact() && condition.isUniform())
    return condition[0] ? first : second;
  if (!condition.isExact() || !first.isExact() || !second.isExact())
    return condition.isUniform() && first.isUniform() && second.isUniform() ? Samples::uniform()
                                                                            : Samples();
  return second + withoutSign(condition, 1) * (first - second);
}

/// The samples in 64 bits, and the zeros, for an op of two integers of that width.
Facts applyBinary(std::string_view name, const Facts &left, const Facts &right, unsigned width) {
  const BinaryOp *binary = llvm::find_if(kBinaryOps, [&](const BinaryOp &each) {
    return name == each.arithName || name == each.indexName;
  });
  Facts result{.zeros = std::min(left.zeros, right.zeros)};
  if (name == "addi" || name == "add") {
    result.samples = left.samples + right.samples;
  } else if (name == "subi" || name == "sub") {
    result.samples = left.samples - right.samples;
  } else if (name == "muli" || name == "mul") {
    result.samples = left.samples * right.samples;
    result.zeros = std::min(left.zeros + right.zeros, 64);
  } else if (binary == std::end(kBinaryOps)) {
    return {};
  } else {
    unsigned kept = binary->isUnsigned ? width : 64;
    Samples second = withoutSign(right.samples, kept);
    result.samples = combine(withoutSign(left.samples, kept), second, binary->apply);
    std::optional<uint64_t> constant;
    if (second.isExact() && second.isUniform())
      constant = second[0];
    if (name.starts_with("and")) {
      result.samples.splitsThreads = left.samples.splitsThreads || right.samples.splitsThreads;
      result.zeros = std::max(left.zeros, right.zeros);
    } else if (name.starts_with("shl")) {
      result.zeros =
          std::min<uint64_t>(left.zeros + std::min<uint64_t>(constant.value_or(0), 64), 64);
      if (constant && constant < width - 1)
        result.samples = left.samples * Samples::exactly(int64_t(1) << *constant);
    } else if (name.starts_with("shr")) {
      result.zeros = constant && constant < left.zeros ? left.zeros - *constant : 0;
    } else if (name.find("div") != name.npos) {
      bool shifts = constant && std::has_single_bit(*constant);
      result.zeros = shifts ? std::max(left.zeros - right.zeros, 0) : 0;
    }
  }
  return result;
}

Facts applyAffine(AffineExpr expression, unsigned dimensions, ArrayRef<const Facts *> operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return {.samples = Samples::exactly(constant.getValue()),
            .zeros = std::countr_zero(uint64_t(constant.getValue()))};
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return *operands[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return *operands[dimensions + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expression);
  constexpr std::string_view kByKind[] = {"add", "mul", "mod", "floordivs", "ceildivs"};
  return applyBinary(kByKind[int(binary.getKind())],
                     applyAffine(binary.getLHS(), dimensions, operands),
                     applyAffine(binary.getRHS(), dimensions, operands), 64);
}

/// A result of an op of the affine dialect, as a map of all its operands.
AffineMap mapOf(OpResult result) {
  Operation *op = result.getOwner();
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
    return op->getAttrOfType<AffineMapAttr>("map").getValue();
  auto operand = [&](OpFoldResult part) {
    if (std::optional<int64_t> constant = getConstantIntValue(part))
      return getAffineConstantExpr(*constant, op->getContext());
    return getAffineSymbolExpr(llvm::find(op->getOperands(), cast<Value>(part)).getIndex(),
                               op->getContext());
  };
  AffineExpr value;
  if (auto linearize = dyn_cast<affine::AffineLinearizeIndexOp>(op)) {
    value = operand(linearize.getMultiIndex().front());
    for (auto [index, size] :
         llvm::zip(linearize.getMultiIndex().drop_front(), linearize.getEffectiveBasis()))
      value = value * operand(size) + operand(index);
  } else if (auto delinearize = dyn_cast<affine::AffineDelinearizeIndexOp>(op)) {
    SmallVector<OpFoldResult> sizes = delinearize.getEffectiveBasis();
    unsigned position = result.getResultNumber();
    value = operand(delinearize.getLinearIndex());
    for (OpFoldResult size : ArrayRef(sizes).drop_front(position))
      value = value.floorDiv(operand(size));
    if (position > 0)
      value = value % operand(sizes[position - 1]);
  }
  return value ? AffineMap::get(0, op->getNumOperands(), value) : AffineMap();
}

/// As if the result had 64 bits.
Facts inferWide(Operation *op, ArrayRef<const Facts *> operands) {
  std::string_view name = op->getName().stripDialect();
  unsigned width = widthOf(op->getOperand(0).getType());
  const Facts &first = *operands.front(), &last = *operands.back();
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return {compare(comparison.getPredicate(), first.samples, last.samples)};
  if (auto comparison = dyn_cast<index::CmpOp>(op))
    return {compare(*arith::symbolizeCmpIPredicate(stringifyEnum(comparison.getPred())),
                    first.samples, last.samples)};
  if (isa<arith::SelectOp>(op))
    return {.samples = select(first.samples, operands[1]->samples, last.samples),
            .zeros = std::min(operands[1]->zeros, last.zeros)};
  if (llvm::is_contained({"index_cast", "extsi", "trunci", "casts"}, name))
    return {.samples = first.samples, .zeros = first.zeros};
  if (llvm::is_contained({"index_castui", "extui", "castu"}, name))
    return {.samples = withoutSign(first.samples, width), .zeros = first.zeros};
  return operands.size() == 2 ? applyBinary(name, first, last, width) : Facts();
}

} // namespace

Facts inferArithmetic(OpResult result, ArrayRef<const Facts *> operands) {
  Operation *op = result.getOwner();
  auto fits = [](Type type) {
    return type.isIntOrIndex() && widthOf(type) > 0 && widthOf(type) <= 64;
  };
  if (!fits(result.getType()))
    return {};
  if (APInt constant; matchPattern(result, m_ConstantInt(&constant)))
    return {.samples = Samples::exactly(constant.getSExtValue()),
            .range = ConstantIntRanges::constant(constant)};
  if (AffineMap map = mapOf(result))
    return inferAffine(map, operands, isa<affine::AffineMinOp>(op));

  Facts facts;
  if (isa_and_nonnull<arith::ArithDialect, index::IndexDialect>(op->getDialect()) &&
      !operands.empty() && llvm::all_of(op->getOperandTypes(), fits)) {
    facts = inferWide(op, operands);
    unsigned width = widthOf(result.getType());
    // In a narrow type, a shift could wrap some threads around and not others.
    if (facts.samples.shifted && width < 32 && !facts.samples.isUniform())
      facts.samples = {};
    if (facts.samples.isExact())
      for (int64_t &value : facts.samples.values)
        value = llvm::SignExtend64(value, width);
    facts.samples.compress();
  }
  if (auto upstream = dyn_cast<InferIntRangeInterface>(op))
    upstream.inferResultRangesFromOptional(
        llvm::map_to_vector(operands, [](const Facts *operand) { return operand->range; }),
        [&](Value value, const IntegerValueRange &range) {
          if (value == result)
            facts.range = range;
        });
  return facts;
}

Facts inferAffine(AffineMap map, ArrayRef<const Facts *> operands, bool takesLeast) {
  auto ranges =
      llvm::map_to_vector(operands, [](const Facts *operand) { return operand->range.getValue(); });
  unsigned dimensions = map.getNumDims();
  std::optional<Facts> all;
  for (AffineExpr expression : map.getResults()) {
    Facts one = applyAffine(expression, dimensions, operands);
    ConstantIntRanges range =
        intrange::inferAffineExpr(expression, ArrayRef(ranges).take_front(dimensions),
                                  ArrayRef(ranges).drop_front(dimensions));
    if (all) {
      one = applyBinary(takesLeast ? "mins" : "maxs", *all, one, 64);
      range =
          (takesLeast ? intrange::inferMinS : intrange::inferMaxS)({all->range.getValue(), range});
    }
    one.range = range;
    all = one;
  }
  return all.value_or(Facts{.range = ConstantIntRanges::maxRange(64)});
}

Samples evaluateAffine(AffineExpr expression, unsigned dimensions, ArrayRef<Samples> operands) {
  auto facts = llvm::map_to_vector(operands, [](const Samples &each) { return Facts{each}; });
  return applyAffine(expression, dimensions,
                     llvm::map_to_vector(facts, [](const Facts &each) { return &each; }))
      .samples;
}

Facts join(const Facts &first, const Facts &second) {
  return {first.samples == second.samples ? first.samples : Samples(),
          std::min(first.agreement, second.agreement), std::min(first.zeros, second.zeros),
          IntegerValueRange::join(first.range, second.range)};
}

} // namespace heddle
