// AMD's conversions between floats and the fp8, fp6 and fp4 values that are packed in a register.
//
// They round to nearest, ties to even. An overflow gives infinity, else NaN, else the largest
// number, whichever the format has first. Only a scale's exponent counts: it multiplies what is
// widened, and divides what is narrowed.
#include "devices/cpu/compile/Emitter.h"
#include "dialects/ElementTypes.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

constexpr int64_t kUnitScale = 127, kToNearest = -1;

/// `scale` is an f8E8M0FNU. `random` is a fraction of the last place, to add before truncating.
uint32_t convertBits(Thread &, int fromType, int toType, uint32_t bits, uint8_t scale,
                     int64_t random) {
  auto from = ElementType(fromType), to = ElementType(toType);
  double value = decode(from, bits), factor = decode(ElementType::F8E8M0FNU, scale);
  value = bitWidth(from) < bitWidth(to) ? value * factor : value / factor;
  if (random != kToNearest && std::isnormal(value)) {
    double lastPlace = std::max(std::ldexp(epsilon(to), std::ilogb(value)), decode(to, 1));
    double places = std::floor(std::abs(value) / lastPlace + std::ldexp(random, -32));
    value = std::copysign(places * lastPlace, value);
  }
  return encode(to, value);
}

Value convert(Emitter &emit, Value value, Type to, Emitter::Argument scale = kUnitScale,
              Emitter::Argument random = kToNearest) {
  return emit.cast(emit.call(convertBits, int64_t(*toElementType(value.getType())),
                             int64_t(*toElementType(to)), value, scale, random),
                   to);
}

Value exponentOf(Emitter &emit, Value scale) {
  Value bits = emit.cast(scale, emit.builder.getI32Type());
  return emit.cast(arith::ShRUIOp::create(emit.builder, bits, emit.constant(23)),
                   emit.builder.getI8Type());
}

/// Zero past the end, where the op leaves the value undefined.
Value elementOf(Emitter &emit, Value values, int64_t position) {
  auto type = dyn_cast<VectorType>(values.getType());
  if (position >= (type ? type.getNumElements() : 1))
    return emit.cast(emit.constant(0), getElementTypeOrSelf(values));
  return type ? vector::ExtractOp::create(emit.builder, values, position) : values;
}

/// Gives the op as many elements of `packed` as it has room for, from `first` on.
void widen(Emitter &emit, Value packed, int64_t first, Type result,
           Emitter::Argument scale = kUnitScale) {
  auto vector = dyn_cast<VectorType>(result);
  SmallVector<Value> values;
  for (int64_t i = 0; i < (vector ? vector.getNumElements() : 1); ++i)
    values.push_back(
        convert(emit, elementOf(emit, packed, first + i), getElementTypeOrSelf(result), scale));
  emit.replace(vector ? vector::FromElementsOp::create(emit.builder, vector, values) : values[0]);
}

/// Puts the values into the op's existing register, from element `first` on.
template <typename Op>
void narrow(Op op, Emitter &emit, ValueRange values, int64_t first,
            Emitter::Argument scale = kUnitScale, Emitter::Argument random = kToNearest) {
  Value packed = op.getExisting() ? op.getExisting() : emit.cast(emit.constant(0), op.getType());
  for (Value value : values)
    packed = vector::InsertOp::create(
        emit.builder, convert(emit, value, getElementTypeOrSelf(packed), scale, random), packed,
        first++);
  emit.replace(packed);
}

void emulate(amdgpu::ExtPackedFp8Op op, Emitter &emit) {
  widen(emit, op.getSource(), op.getIndex() * (op.getType().isF32() ? 1 : 2), op.getType());
}

void emulate(amdgpu::ScaledExtPackedOp op, Emitter &emit) {
  widen(emit, op.getSource(), 2 * op.getIndex(), op.getType(), exponentOf(emit, op.getScale()));
}

/// Both halves of the wave take their scales from one half, but maybe from different bytes.
void emulate(amdgpu::ScaledExtPackedMatrixOp op, Emitter &emit) {
  bool isFp8 = getElementTypeOrSelf(op.getSource()).getIntOrFloatBitWidth() == 8;
  int apart = !isFp8 + (op.getBlockSize() == 16);
  auto pick = [=, firstLane = op.getFirstScaleLane(),
               firstByte = op.getFirstScaleByte()](CollectiveLanes &lanes) {
    for (int lane : lanes)
      if (int source = firstLane + lane % 16; lanes.has(source))
        *lanes.output(lane) = lanes.input(source)[firstByte + lane / 16 * apart];
  };
  Value scale = emit.collective({.run = pick}, op.getScale(), emit.builder.getI8Type()).front();
  widen(emit, op.getSource(), 0, op.getType(), scale);
}

void emulate(amdgpu::PackedTrunc2xFp8Op op, Emitter &emit) {
  Value second = op.getSourceB() ? op.getSourceB() : elementOf(emit, op.getSourceA(), 1);
  narrow(op, emit, {op.getSourceA(), second}, 2 * op.getWordIndex());
}

void emulate(amdgpu::PackedScaledTruncOp op, Emitter &emit) {
  narrow(op, emit, {elementOf(emit, op.getSource(), 0), elementOf(emit, op.getSource(), 1)},
         2 * op.getIndex(), exponentOf(emit, op.getScale()));
}

void emulate(amdgpu::PackedStochRoundFp8Op op, Emitter &emit) {
  narrow(op, emit, op.getSource(), op.getStoreIndex(), kUnitScale, op.getStochiasticParam());
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<amdgpu::ExtPackedFp8Op>(emulate);
  table.add<amdgpu::ScaledExtPackedOp>(emulate);
  table.add<amdgpu::ScaledExtPackedMatrixOp>(emulate);
  table.add<amdgpu::PackedTrunc2xFp8Op>(emulate);
  table.add<amdgpu::PackedScaledTruncOp>(emulate);
  table.add<amdgpu::PackedStochRoundFp8Op>(emulate);
});

} // namespace
} // namespace heddle::cpu
