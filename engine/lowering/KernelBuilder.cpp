#include "lowering/KernelBuilder.h"

#include "support/Invariant.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle {

Index::Index(KernelBuilder &builder, Value value) : builder(&builder) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    fixed = *constant;
  else
    varying = value;
}

template <typename Op>
Index Index::apply(Index left, Index right) {
  KernelBuilder &b = left.isConstant() ? *right.builder : *left.builder;
  Value first = b.value(left), second = b.value(right);
  return b.index(Op::create(b, first, second));
}

Index operator+(Index left, Index right) {
  int64_t fixed = std::exchange(left.fixed, 0) + std::exchange(right.fixed, 0);
  Index sum = left.isConstant()    ? right
              : right.isConstant() ? left
                                   : Index::apply<arith::AddIOp>(left, right);
  sum.fixed = fixed;
  return sum;
}

Index operator-(Index left, Index right) {
  int64_t fixed = std::exchange(left.fixed, 0) - std::exchange(right.fixed, 0);
  return (right.isConstant() ? left : Index::apply<arith::SubIOp>(left, right)) + fixed;
}

Index operator*(Index left, Index right) {
  if (!right.isConstant())
    return left.isConstant() ? right * left : Index::apply<arith::MulIOp>(left, right);
  int64_t factor = right.fixed, fixed = uint64_t(std::exchange(left.fixed, 0)) * factor;
  if (left.isConstant() || factor == 0)
    return fixed;
  return (factor == 1 ? left : Index::apply<arith::MulIOp>(left, factor)) + fixed;
}

// A division by zero lies in a loop with no iterations, so any result will do.
Index operator/(Index left, Index right) {
  if (right.isConstant() && uint64_t(right.fixed) <= 1)
    return left;
  if (left.isConstant() && right.isConstant())
    return int64_t(uint64_t(left.fixed) / right.fixed);
  return Index::apply<arith::DivUIOp>(left, right);
}

Index operator%(Index left, Index right) {
  if (right.isConstant() && uint64_t(right.fixed) <= 1)
    return 0;
  if (left.isConstant() && right.isConstant())
    return int64_t(uint64_t(left.fixed) % right.fixed);
  return Index::apply<arith::RemUIOp>(left, right);
}

Index Index::takeDigit(Index base) {
  Index digit = *this % base;
  *this = *this / base;
  return digit;
}

Index operator&(Index left, int64_t mask) {
  return left.isConstant() ? left.fixed & mask : Index::apply<arith::AndIOp>(left, mask);
}

Index operator^(Index left, Index right) {
  if (left.isConstant() && right.isConstant())
    return left.fixed ^ right.fixed;
  return Index::apply<arith::XOrIOp>(left, right);
}

Index KernelBuilder::tripCount(Value lower, Value upper, Value step) {
  return apply<arith::CeilDivSIOp>(apply<arith::MaxSIOp>(index(upper) - index(lower), 0),
                                   index(step));
}

Value KernelBuilder::value(Index index) {
  if (index.varying && !index.fixed)
    return index.varying;
  Value fixed = arith::ConstantIndexOp::create(*this, index.fixed);
  return index.varying ? arith::AddIOp::create(*this, index.varying, fixed) : fixed;
}

SmallVector<Value> KernelBuilder::values(ArrayRef<Index> indices) {
  return llvm::map_to_vector<6>(indices, [&](Index index) { return value(index); });
}

Value KernelBuilder::i32(Index index) {
  if (index.isConstant())
    return arith::ConstantIntOp::create(*this, int32_t(index.fixed), 32);
  return make<arith::IndexCastOp>(getI32Type(), value(index));
}

Value KernelBuilder::reinterpret(Value value, Type type) {
  return value.getType() == type
             ? value
             : UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
}

Value KernelBuilder::zero(Type type) {
  // arith has no constants of unsigned types.
  auto integer = dyn_cast<IntegerType>(type);
  if (integer && !integer.isSignless())
    return reinterpret(zero(getIntegerType(integer.getWidth())), type);
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Condition KernelBuilder::less(Index left, Index right) {
  if (left.isConstant() && right.isConstant() && uint64_t(left.fixed) < uint64_t(right.fixed))
    return nullptr;
  Value first = value(left), second = value(right);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ult, first, second);
}

Condition KernelBuilder::equal(Index left, Index right) {
  if (left.isConstant() && right.isConstant() && left.fixed == right.fixed)
    return nullptr;
  Value first = value(left), second = value(right);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, first, second);
}

Condition KernelBuilder::both(Condition left, Condition right) {
  if (!left || !right)
    return left ? left : right;
  return arith::AndIOp::create(*this, left, right);
}

Value KernelBuilder::select(Condition condition, Value then, Value otherwise) {
  return condition ? createOrFold<arith::SelectOp>(condition, then, otherwise) : then;
}

void KernelBuilder::when(Condition condition, function_ref<void()> then,
                         function_ref<void()> otherwise) {
  if (!condition)
    return then();
  auto branch = scf::IfOp::create(*this, condition, bool(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

Value KernelBuilder::choose(Condition condition, function_ref<Value()> then,
                            function_ref<Value()> otherwise) {
  if (!condition)
    return then();
  auto yield = [&](function_ref<Value()> body) {
    return [this, body](OpBuilder &, Location) { scf::YieldOp::create(*this, body()); };
  };
  return scf::IfOp::create(*this, condition, yield(then), yield(otherwise)).getResult(0);
}

void KernelBuilder::loop(Index begin, Index end, int64_t step, function_ref<void(Index)> body) {
  SmallVector<Value> bounds = values({begin, end, step});
  auto loop = scf::ForOp::create(*this, bounds[0], bounds[1], bounds[2]);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body(index(loop.getInductionVar()));
}

SmallVector<Value> KernelBuilder::unpack(Value vector) {
  if (auto packed = vector.getDefiningOp<vector::FromElementsOp>())
    return packed.getElements();
  return vector::ToElementsOp::create(*this, vector).getElements();
}

Value KernelBuilder::pack(ArrayRef<Value> elements) {
  if (auto unpacked = elements.front().getDefiningOp<vector::ToElementsOp>())
    if (llvm::equal(elements, unpacked.getElements()))
      return unpacked.getSource();
  auto type = VectorType::get(elements.size(), elements.front().getType());
  return vector::FromElementsOp::create(*this, type, elements);
}

SmallVector<Value> KernelBuilder::split(ArrayRef<Value> elements, VectorType type) {
  HEDDLE_ASSERT(elements.size() % type.getNumElements() == 0, "the last vector is not full");
  SmallVector<Value> vectors;
  for (size_t first = 0; first < elements.size(); first += type.getNumElements())
    vectors.push_back(reinterpret(pack(elements.slice(first, type.getNumElements())), type));
  return vectors;
}

SmallVector<Value> KernelBuilder::words(ArrayRef<Value> elements) {
  size_t perWord = 32 / elements.front().getType().getIntOrFloatBitWidth();
  HEDDLE_ASSERT(elements.size() % perWord == 0, "the last word is not full");
  auto asWords = [&](Value vector) {
    int64_t count = cast<VectorType>(vector.getType()).getNumElements() / perWord;
    return unpack(vector::BitCastOp::create(*this, VectorType::get(count, getI32Type()), vector));
  };
  // Casting the vector that they came from makes far fewer ops than packing them again.
  if (auto source = elements.front().getDefiningOp<vector::ToElementsOp>()) {
    size_t first = cast<OpResult>(elements.front()).getResultNumber(),
           all = source->getNumResults();
    if (first % perWord == 0 && all % perWord == 0 && first + elements.size() <= all &&
        LLVM::isCompatibleType(elements.front().getType()) &&
        llvm::equal(elements, source.getElements().slice(first, elements.size())))
      return SmallVector<Value>(ArrayRef<Value>(asWords(source.getSource()))
                                    .slice(first / perWord, elements.size() / perWord));
  }
  return asWords(pack(llvm::map_to_vector(elements, [&](Value value) { return toBits(value); })));
}

Value KernelBuilder::convert(Value value, Type element) {
  auto typeWith = [&](Type scalar) {
    auto vector = dyn_cast<VectorType>(value.getType());
    return vector ? vector.clone(scalar) : scalar;
  };
  Type from = getElementTypeOrSelf(value);
  if (from == element)
    return value;
  unsigned bits = from.getIntOrFloatBitWidth(), wanted = element.getIntOrFloatBitWidth();
  if (isa<FloatType>(from)) {
    if (bits == wanted)
      return convert(convert(value, getF64Type()), element);
    return bits < wanted ? Value(arith::ExtFOp::create(*this, typeWith(element), value))
                         : arith::TruncFOp::create(*this, typeWith(element), value);
  }
  value = reinterpret(value, typeWith(getIntegerType(bits)));
  if (bits >= wanted)
    return bits == wanted ? value : arith::TruncIOp::create(*this, typeWith(element), value);
  return from.isUnsignedInteger() ? Value(arith::ExtUIOp::create(*this, typeWith(element), value))
                                  : arith::ExtSIOp::create(*this, typeWith(element), value);
}

Value KernelBuilder::toBits(Value value) {
  if (value.getType().isIndex())
    return arith::IndexCastOp::create(*this, getI64Type(), value);
  Type bits = getIntegerType(value.getType().getIntOrFloatBitWidth());
  return isa<FloatType>(value.getType()) ? arith::BitcastOp::create(*this, bits, value)
                                         : reinterpret(value, bits);
}

Value KernelBuilder::fromBits(Value bits, Type type) {
  if (type.isIndex())
    return arith::IndexCastOp::create(*this, type, bits);
  return isa<FloatType>(type) ? arith::BitcastOp::create(*this, type, bits)
                              : reinterpret(bits, type);
}

std::array<Value, 2> KernelBuilder::nibbles(Value bytes) {
  auto type = cast<VectorType>(bytes.getType());
  Value four = arith::ConstantOp::create(*this, DenseElementsAttr::get(type, int8_t(4)));
  Value low = arith::ShRSIOp::create(*this, arith::ShLIOp::create(*this, bytes, four), four);
  return {low, arith::ShRSIOp::create(*this, bytes, four)};
}

} // namespace heddle
