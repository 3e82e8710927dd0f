#include "analysis/kernels/Arithmetic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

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

bool holds(arith::CmpIPredicate predicate, int64_t a, int64_t b) {
  using enum arith::CmpIPredicate;
  bool isUnsigned = predicate == ult || predicate == ule || predicate == ugt || predicate == uge;
  if (a == b)
    return predicate == eq || predicate == sle || predicate == sge || predicate == ule ||
           predicate == uge;
  if (predicate == eq || predicate == ne)
    return predicate == ne;
  bool wantsLess = predicate == slt || predicate == sle || predicate == ult || predicate == ule;
  return wantsLess == (isUnsigned ? uint64_t(a) < uint64_t(b) : a < b);
}

Samples compare(arith::CmpIOp op, const Samples &left, const Samples &right) {
  arith::CmpIPredicate predicate = op.getPredicate();
  Samples result =
      combine(left, right, [&](int64_t a, int64_t b) { return holds(predicate, a, b); });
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

Samples evaluateWide(Operation *op, ArrayRef<Samples> operands) {
  std::string_view name = op->getName().stripDialect();
  unsigned width = widthOf(op->getOperand(0).getType());
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison, operands[0], operands[1]);
  if (isa<arith::SelectOp>(op))
    return select(operands[0], operands[1], operands[2]);
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return evaluateAffine(apply.getMap().getResult(0), apply.getMap().getNumDims(), operands);
  if (name == "addi" || name == "add")
    return operands[0] + operands[1];
  if (name == "subi" || name == "sub")
    return operands[0] - operands[1];
  if (name == "muli" || name == "mul")
    return operands[0] * operands[1];
  if (llvm::is_contained({"index_cast", "extsi", "trunci", "casts"}, name))
    return operands[0];
  if (llvm::is_contained({"index_castui", "extui", "castu"}, name))
    return withoutSign(operands[0], width);
  for (const BinaryOp &binary : kBinaryOps) {
    if (name != binary.arithName && name != binary.indexName)
      continue;
    unsigned kept = binary.isUnsigned ? width : 64;
    Samples result =
        combine(withoutSign(operands[0], kept), withoutSign(operands[1], kept), binary.apply);
    result.splitsThreads =
        name == "andi" && (operands[0].splitsThreads || operands[1].splitsThreads);
    return result;
  }
  return llvm::all_of(operands, std::mem_fn(&Samples::isUniform)) ? Samples::uniform() : Samples();
}

} // namespace

Samples evaluateArithmetic(Operation *op, ArrayRef<Samples> operands) {
  auto fits = [](Type type) {
    return type.isIntOrIndex() && widthOf(type) > 0 && widthOf(type) <= 64;
  };
  if (operands.empty() || op->getNumResults() != 1 || !fits(op->getResult(0).getType()) ||
      !llvm::all_of(op->getOperandTypes(), fits))
    return {};
  Samples result = evaluateWide(op, operands);
  unsigned width = widthOf(op->getResult(0).getType());
  // In a narrow type, a shift could wrap some threads around and not others.
  if (result.shifted && width < 32 && !result.isUniform())
    return {};
  if (result.isExact() && width < 64)
    for (int64_t &value : result.values)
      value = llvm::SignExtend64(value, width);
  result.compress();
  return result;
}

Samples evaluateAffine(AffineExpr expression, unsigned dimensions, ArrayRef<Samples> operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return Samples::exactly(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return operands[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return operands[dimensions + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Samples left = evaluateAffine(binary.getLHS(), dimensions, operands);
  Samples right = evaluateAffine(binary.getRHS(), dimensions, operands);
  AffineExprKind kind = binary.getKind();
  if (kind == AffineExprKind::Add || kind == AffineExprKind::Mul)
    return kind == AffineExprKind::Add ? left + right : left * right;
  return combine(left, right, [&](int64_t a, int64_t b) -> Result {
    if (b <= 0)
      return std::nullopt;
    return kind == AffineExprKind::Mod        ? llvm::mod(a, b)
           : kind == AffineExprKind::FloorDiv ? llvm::divideFloorSigned(a, b)
                                              : llvm::divideCeilSigned(a, b);
  });
}

} // namespace heddle
