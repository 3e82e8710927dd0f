// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Spill.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int kRounds = 10;
constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57},
                   kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

std::array<Value, 2> lowAndHigh(KernelBuilder &b, Value number) {
  if (number.getType().isInteger(32))
    return {number, b.i32(0)};
  Value high = b.make<arith::ShRUIOp>(number, arith::ConstantIntOp::create(b, 32, 64));
  return {b.make<arith::TruncIOp>(b.getI32Type(), number),
          b.make<arith::TruncIOp>(b.getI32Type(), high)};
}

Value philox(KernelBuilder &b, Value seed, Value counter) {
  auto word = [&](uint32_t bits) -> Value {
    return arith::ConstantIntOp::create(b, int32_t(bits), 32);
  };
  auto mix = [&](Value x, Value y, Value z) {
    return b.make<arith::XOrIOp>(b.make<arith::XOrIOp>(x, y), z);
  };
  std::array<Value, 2> key = lowAndHigh(b, seed), start = lowAndHigh(b, counter);
  std::array<Value, 4> state{start[0], start[1], word(0), word(0)};
  for (int round = 0; round < kRounds; ++round) {
    auto first = arith::MulUIExtendedOp::create(b, state[0], word(kMultipliers[0]));
    auto second = arith::MulUIExtendedOp::create(b, state[2], word(kMultipliers[1]));
    state = {mix(second.getHigh(), state[1], key[0]), second.getLow(),
             mix(first.getHigh(), state[3], key[1]), first.getLow()};
    for (auto [half, step] : llvm::zip(key, kKeySteps))
      half = b.make<arith::AddIOp>(half, word(step));
  }
  return state[0];
}

struct Random : RelatedVariant<RandomOp> {
  Random() : RelatedVariant("philox", 0, Reach::Cluster) {}

  Value generate(RandomOp op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Registers counters(b, context.registers(op.getCounters()));
    Type element = op.getType().getElementType();
    auto type = VectorType::get(layoutOf(op.getType())->size(Axis::Register), element);
    return tabulate(b, type, [&](Index reg) {
      Value bits = philox(b, op.getSeed(), counters[reg]);
      if (element.isInteger())
        return bits;
      Value top = b.make<arith::UIToFPOp>(element, b.make<arith::ShRUIOp>(bits, b.i32(8)));
      return b.make<arith::MulFOp>(top, arith::ConstantOp::create(b, b.getF32FloatAttr(0x1p-24)));
    });
  }
};

const Register<Random> random;

} // namespace
} // namespace heddle::tile
