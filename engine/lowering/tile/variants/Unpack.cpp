// Widens packed integers a 32-bit register at a time, without any conversion instruction.
//
// In f16, the bits 0x6400 + v mean 1024 + v. So masking two fields out of a word and setting those
// bits, which is one lop3, and subtracting 1024 from both halves gives two values. A signed field
// has its top bit flipped in the same step, which adds a bias that is subtracted too. bf16 does the
// same from 128, f32 from 2^23, and integers without the float. A field higher up in the mantissa
// needs no shift, only a smaller exponent.
#include "hardware/Ladder.h"
#include "lowering/tile/dispatch/LayoutRules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// The fields of `bits` bits from bit `start` on in each lane of `word`, as a vector of `element`.
Value widenFields(KernelBuilder &b, Value word, int start, int bits, bool isSigned, Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  auto real = dyn_cast<FloatType>(element);
  int mantissa = real ? real.getFPMantissaWidth() - 1 : 0;
  int low = start % std::max(mantissa / bits * bits, bits);
  auto type = VectorType::get(32 / width, element);
  auto inEachLane = [&](uint64_t pattern) -> Value {
    return arith::ConstantIntOp::create(b, b.getI32Type(),
                                        APInt::getSplat(32, APInt(width, pattern)));
  };
  auto asVector = [&](Value value) { return vector::BitCastOp::create(b, type, b.pack({value})); };
  uint64_t bias = isSigned ? 1 << (bits - 1) : 0;
  Value fields = arith::AndIOp::create(b, b.createOrFold<arith::ShRUIOp>(word, b.i32(start - low)),
                                       inEachLane(((1 << bits) - 1) << low));

  if (real) {
    APFloat unit(real.getFloatSemantics(), uint64_t(1) << (mantissa - low));
    Value offset = inEachLane(unit.bitcastToAPInt().getZExtValue() + (bias << low));
    Value biased = asVector(arith::XOrIOp::create(b, fields, offset));
    return arith::SubFOp::create(b, biased, asVector(offset));
  }
  if (!isSigned)
    return asVector(fields);
  // With each lane's top bit set, subtracting the bias borrows nothing from its neighbour.
  uint64_t top = uint64_t(1) << (width - 1);
  Value biased = arith::XOrIOp::create(b, fields, inEachLane(top + bias));
  Value lowered = arith::SubIOp::create(b, biased, inEachLane(bias));
  return asVector(arith::XOrIOp::create(b, lowered, inEachLane(top)));
}

struct Unpack : VariantOf<UnpackOp> {
  Unpack() : VariantOf("registers", 0, Reach::Cluster) {}

  void check(UnpackOp op, const DispatchContext &context, Predicates &require) const override {
    require("each thread has the bytes of its own values", hasRelatedLayouts(op, context));
  }

  Value generate(UnpackOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout from = *layoutOf(op.getSource().getType()), to = *layoutOf(op.getType());
    Type element = op.getType().getElementType();
    int bits = 8 / op.getValuesPerByte(), width = element.getIntOrFloatBitWidth();

    SmallVector<Value> bytes = b.unpack(context.registers(op.getSource()));
    bytes.resize(llvm::alignTo(bytes.size(), 4), b.zero(b.getI8Type()));
    SmallVector<Value> words;
    for (Value four : b.split(bytes, VectorType::get(4, b.getI8Type())))
      words.push_back(
          b.unpack(vector::BitCastOp::create(b, VectorType::get(1, b.getI32Type()), four)).front());

    // By the word and the shift that they are made from.
    std::map<std::pair<int64_t, int64_t>, SmallVector<Value>> widened;
    SmallVector<Value> values;
    for (int64_t reg = 0; reg < to.size(Axis::Register); ++reg) {
      Coordinates place = to.apply({reg});
      int64_t &along = place[op.getAxis()];
      int64_t position = packedBitPosition(along, bits, op.getInterleaved(), width);
      along = position / 8;
      int64_t bit = from.owner(place).reg * 8 + position % 8;
      SmallVector<Value> &lanes = widened[{bit / 32, bit % width}];
      if (lanes.empty())
        lanes = b.unpack(
            widenFields(b, words[bit / 32], bit % width, bits, !op.getZeroExtend(), element));
      values.push_back(lanes[bit % 32 / width]);
    }
    return b.pack(values);
  }
};

const Register<Unpack> unpack;

} // namespace
} // namespace heddle::tile
