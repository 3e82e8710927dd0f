#include "backends/scalars/VectorOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

constexpr unsigned kWordBits = 64;

size_t lengthOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

Value word(ImplicitLocOpBuilder &b, uint64_t value) {
  return arith::ConstantIntOp::create(b, int64_t(value), kWordBits);
}

Value resize(ImplicitLocOpBuilder &b, Value value, unsigned bits) {
  return convertScalarToDtype(b, b.getLoc(), value, b.getIntegerType(bits), /*isUnsigned=*/true);
}

/// Where an extract or insert starts among the elements.
class Position {
public:
  Position(ImplicitLocOpBuilder &b, VectorType type, ArrayRef<int64_t> indices,
           ArrayRef<Scalars> dynamicIndices)
      : b(b) {
    for (auto [index, stride] : llvm::zip(indices, computeStrides(type.getShape()))) {
      if (ShapedType::isStatic(index)) {
        fixed += std::max<int64_t>(index, 0) * stride;
        continue;
      }
      Value steps = resize(b, dynamicIndices.consume_front().front(), kWordBits);
      Value more = b.createOrFold<arith::MulIOp>(steps, word(b, stride));
      varying = varying ? b.createOrFold<arith::AddIOp>(varying, more) : more;
    }
  }

  Value choose(size_t start, Value ifThere, Value otherwise) const {
    if (!varying)
      return start == fixed ? ifThere : otherwise;
    Value isThere =
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, varying, word(b, start - fixed));
    return b.createOrFold<arith::SelectOp>(isThere, ifThere, otherwise);
  }

private:
  ImplicitLocOpBuilder &b;
  size_t fixed = 0;
  Value varying;
};

Scalars reinterpretBits(ImplicitLocOpBuilder &b, vector::BitCastOp op, const Scalars &source,
                        Type carrier) {
  size_t fromBits = widthOf(op.getSourceVectorType()), toBits = widthOf(op.getType());
  Scalars result;
  for (size_t start = 0; start < source.size() * fromBits; start += toBits) {
    Value bits = word(b, 0);
    for (size_t at = start - start % fromBits; at < start + toBits; at += fromBits) {
      Value part = source[at / fromBits];
      part = b.createOrFold<arith::BitcastOp>(b.getIntegerType(widthOf(part.getType())), part);
      part = resize(b, part, kWordBits);
      part = at < start ? b.createOrFold<arith::ShRUIOp>(part, word(b, start - at))
                        : b.createOrFold<arith::ShLIOp>(part, word(b, at - start));
      bits = b.createOrFold<arith::OrIOp>(part, bits);
    }
    bits = b.createOrFold<arith::AndIOp>(bits, word(b, llvm::maxUIntN(toBits)));
    result.push_back(b.createOrFold<arith::BitcastOp>(carrier, resize(b, bits, widthOf(carrier))));
  }
  return result;
}

} // namespace

unsigned widthOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : kWordBits;
}

std::optional<Scalars> computeOnElements(ImplicitLocOpBuilder &b, Operation *op,
                                         ArrayRef<Scalars> operands,
                                         function_ref<Type(Type)> carrierOf) {
  auto allOperands = [&] {
    Scalars all;
    for (const Scalars &operand : operands)
      all.append(operand);
    return all;
  };
  Scalars result;
  return TypeSwitch<Operation *, std::optional<Scalars>>(op)
      .Case<vector::ShapeCastOp, vector::FromElementsOp, vector::ToElementsOp>(
          [&](auto) { return allOperands(); })
      .Case([&](vector::BroadcastOp broadcast) {
        // Broadcasts that stretch an inner axis were expanded before.
        while (result.size() < lengthOf(broadcast.getType()))
          result.append(operands[0]);
        return result;
      })
      .Case([&](vector::ExtractOp extract) {
        Position position(b, extract.getSourceVectorType(), extract.getStaticPosition(),
                          operands.drop_front());
        size_t size = lengthOf(extract.getType());
        result.append(operands[0].begin(), operands[0].begin() + size);
        for (auto [index, element] : llvm::enumerate(operands[0]))
          result[index % size] =
              position.choose(index - index % size, element, result[index % size]);
        return result;
      })
      .Case([&](vector::InsertOp insert) {
        Position position(b, insert.getDestVectorType(), insert.getStaticPosition(),
                          operands.drop_front(2));
        for (auto [index, element] : llvm::enumerate(operands[1])) {
          size_t within = index % operands[0].size();
          result.push_back(position.choose(index - within, operands[0][within], element));
        }
        return result;
      })
      .Case([&](vector::ShuffleOp shuffle) {
        Scalars source = allOperands();
        size_t row = lengthOf(shuffle.getType()) / shuffle.getMask().size();
        for (int64_t index : shuffle.getMask())
          llvm::append_range(result,
                             ArrayRef(source).slice(std::max<int64_t>(index, 0) * row, row));
        return result;
      })
      .Case([&](vector::InterleaveOp) {
        for (auto [even, odd] : llvm::zip(operands[0], operands[1]))
          result.append({even, odd});
        return result;
      })
      .Case([&](vector::DeinterleaveOp) {
        for (size_t first : {0, 1})
          for (size_t index = first; index < operands[0].size(); index += 2)
            result.push_back(operands[0][index]);
        return result;
      })
      .Case([&](vector::BitCastOp cast) -> std::optional<Scalars> {
        Type carrier = carrierOf(cast.getType().getElementType());
        for (Type type : {operands[0].front().getType(), carrier})
          if (!type.isIntOrFloat() || widthOf(type) > kWordBits)
            return std::nullopt;
        return reinterpretBits(b, cast, operands[0], carrier);
      })
      .Default([](Operation *) { return std::nullopt; });
}

Scalars repeatForElements(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Scalars> operands,
                          function_ref<Type(Type)> carrierOf) {
  // A select of memrefs has more parts than its type tells.
  size_t length = operands.back().size();
  Scalars results(op->getNumResults() * length);
  for (size_t index = 0; index < length; ++index) {
    OperationState state(b.getLoc(), isa<vector::FMAOp>(op) ? math::FmaOp::getOperationName()
                                                            : op->getName().getStringRef());
    state.addAttributes(op->getAttrs());
    for (const Scalars &operand : operands)
      state.addOperands(operand[operand.size() > 1 ? index : 0]);
    for (Type type : op->getResultTypes())
      state.addTypes(carrierOf(type));
    for (OpResult result : static_cast<OpBuilder &>(b).create(state)->getResults())
      results[result.getResultNumber() * length + index] = result;
  }
  return results;
}

} // namespace heddle
