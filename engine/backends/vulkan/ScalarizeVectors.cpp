#include "backends/vulkan/Scalarizer.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace heddle {

/// The number of the first element at `position`, which may have fewer indices than the rank.
Value Scalarizer::flatPosition(VectorType type, ArrayRef<OpFoldResult> position) {
  Value flat = number(0);
  for (auto [index, stride] : llvm::zip(position, computeStrides(type.getShape())))
    flat = make<arith::AddIOp>(make<arith::MulIOp>(scalar(index), number(stride)), flat);
  return flat;
}

Scalarizer::Scalars Scalarizer::reinterpretBits(const Scalars &scalars, VectorType from,
                                                VectorType to) {
  Type type = scalarType(to.getElementType());
  unsigned fromBits = widthOf(from), toBits = widthOf(to);
  if (fromBits % toBits != 0 && toBits % fromBits != 0)
    throw refusal(llvm::formatv("a bitcast from {0} to {1}", from, to));
  Scalars result;
  for (int64_t start = 0; start < to.getNumElements() * toBits; start += toBits) {
    auto sourceAt = [&](int64_t bit) { return resize(bitsOf(scalars[bit / fromBits]), 64); };
    Value bits = make<arith::ShRUIOp>(sourceAt(start), number(start % fromBits));
    for (unsigned place = fromBits; place < toBits; place += fromBits)
      bits = make<arith::OrIOp>(bits, make<arith::ShLIOp>(sourceAt(start + place), number(place)));
    result.push_back(lowBits(bits, toBits, type));
  }
  return result;
}

bool Scalarizer::translateVectorOp(Operation *op) {
  auto isAt = [&](Value position, size_t index) {
    return make<arith::CmpIOp>(arith::CmpIPredicate::eq, position, number(index));
  };
  auto yield = [&](Scalars scalars) {
    set(op->getResult(0), std::move(scalars));
    return true;
  };
  auto allOperands = [&] {
    Scalars all;
    for (Value operand : op->getOperands())
      all.append(get(operand));
    return all;
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case<vector::ShapeCastOp, vector::FromElementsOp>([&](auto) { return yield(allOperands()); })
      .Case([&](vector::ToElementsOp split) {
        for (auto [old, element] : llvm::zip(split.getElements(), allOperands()))
          set(old, {element});
        return true;
      })
      .Case([&](vector::BroadcastOp broadcast) {
        // Broadcasts that stretch an inner axis were expanded before.
        Scalars source = allOperands(), result;
        while (result.size() < broadcast.getType().getNumElements())
          result.append(source);
        return yield(result);
      })
      .Case([&](vector::ExtractOp extract) {
        Scalars source = get(extract.getSource());
        size_t size = scalarTypes(extract.getType()).size();
        Value position = flatPosition(extract.getSourceVectorType(), extract.getMixedPosition());
        size_t first = std::max<int64_t>(getConstantIntValue(position).value_or(0), 0);
        Scalars result(ArrayRef(source).slice(std::min(first, source.size() - size), size));
        for (size_t index = size; extract.hasDynamicPosition() && index < source.size(); ++index)
          result[index % size] = make<arith::SelectOp>(isAt(position, index - index % size),
                                                       source[index], result[index % size]);
        return yield(result);
      })
      .Case([&](vector::InsertOp insert) {
        Scalars part = get(insert.getValueToStore()), result = get(insert.getDest());
        Value position = flatPosition(insert.getDestVectorType(), insert.getMixedPosition());
        std::optional<int64_t> first = getConstantIntValue(position);
        for (auto [index, element] : llvm::enumerate(result)) {
          size_t within = index % part.size();
          if (!first)
            element = make<arith::SelectOp>(isAt(position, index - within), part[within], element);
          else if (*first == index - within)
            element = part[within];
        }
        return yield(result);
      })
      .Case([&](vector::ShuffleOp shuffle) {
        Scalars source = allOperands(), result;
        size_t row = shuffle.getType().getNumElements() / shuffle.getMask().size();
        for (int64_t index : shuffle.getMask())
          llvm::append_range(result,
                             ArrayRef(source).slice(std::max<int64_t>(index, 0) * row, row));
        return yield(result);
      })
      .Case([&](vector::InterleaveOp interleave) {
        Scalars result;
        for (auto [even, odd] : llvm::zip(get(interleave.getLhs()), get(interleave.getRhs())))
          result.append({even, odd});
        return yield(result);
      })
      .Case([&](vector::DeinterleaveOp deinterleave) {
        Scalars halves[2];
        for (auto [index, element] : llvm::enumerate(allOperands()))
          halves[index % 2].push_back(element);
        set(deinterleave.getRes2(), halves[1]);
        return yield(halves[0]);
      })
      .Case([&](vector::BitCastOp cast) {
        return yield(reinterpretBits(allOperands(), cast.getSourceVectorType(), cast.getType()));
      })
      .Case([&](vector::ReductionOp reduction) {
        if (isa<FloatType>(reduction.getType()) && scalarType(reduction.getType()).isInteger())
          return false;
        Value total = reduction.getAcc() ? scalar(reduction.getAcc()) : Value();
        for (Value element : Scalars(get(reduction.getVector())))
          total =
              total ? vector::makeArithReduction(b, b.getLoc(), reduction.getKind(), total, element)
                    : element;
        return yield({total});
      })
      .Default([](Operation *) { return false; });
}

} // namespace heddle
