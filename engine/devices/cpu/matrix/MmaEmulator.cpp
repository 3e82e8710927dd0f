#include "devices/cpu/matrix/MmaEmulator.h"

#include "devices/cpu/matrix/NarrowMma.h"
#include "devices/cpu/runtime/ValueTable.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

namespace heddle::cpu {
namespace {

/// No operand of any intrinsic has more.
constexpr int kMaxElements = 2048;

template <typename T>
T load(const std::byte *bytes, int index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void store(std::byte *bytes, int index, T value) {
  std::memcpy(bytes + index * sizeof(T), &value, sizeof(T));
}

/// For widths of 4 and 6, where an element may straddle two bytes.
unsigned loadBits(const std::byte *bytes, int index, int width) {
  int bit = index * width;
  unsigned window = unsigned(bytes[bit / 8]) | unsigned(bytes[(bit + width - 1) / 8]) << 8;
  return window >> bit % 8 & ((1u << width) - 1);
}

ElementType withoutSign(ElementType type) {
  return type == ElementType::I8   ? ElementType::U8
         : type == ElementType::I4 ? ElementType::U4
                                   : type;
}

/// Works on four rows of eight accumulators at a time, which fit the vector registers.
template <typename Number>
void multiply(const Number *a, const Number *b, Number *c, int m, int n, int k) {
  using Row [[gnu::vector_size(8 * sizeof(Number))]] = Number;
  for (int row = 0; row < m; row += 4) {
    for (int column = 0; column < n; column += 8) {
      Row acc[4], step;
      for (int i = 0; i < 4; ++i)
        std::memcpy(&acc[i], &c[(row + i) * n + column], sizeof(Row));
      for (int depth = 0; depth < k; ++depth) {
        std::memcpy(&step, &b[depth * n + column], sizeof(Row));
        for (int i = 0; i < 4; ++i)
          acc[i] += a[(row + i) * k + depth] * step;
      }
      for (int i = 0; i < 4; ++i)
        std::memcpy(&c[(row + i) * n + column], &acc[i], sizeof(Row));
    }
  }
}

template <typename Number>
void multiplyFused(const Number *a, const Number *b, Number *c, int m, int n, int k) {
  for (int row = 0; row < m; ++row)
    for (int column = 0; column < n; ++column)
      for (int depth = 0; depth < k; ++depth)
        c[row * n + column] =
            std::fma(a[row * k + depth], b[depth * n + column], c[row * n + column]);
}

} // namespace

MmaEmulator::MmaEmulator(const Intrinsic &intrinsic, MmaModifiers modifiers)
    : intrinsic(intrinsic), modifiers(modifiers) {
  if (intrinsic.family == Family::WmmaRdna3)
    slots = 32 / bitWidth(intrinsic.c().type);
  int offset = 0;
  auto prepare = [&](const IntrinsicOperand &source, bool isUnsigned) {
    Operand operand{isUnsigned ? withoutSign(source.type) : source.type, offset,
                    int(source.length())};
    operand.takesByte = source.takesByte;
    offset += operand.length * (source.takesByte ? 8 : bitWidth(operand.type)) / 8;
    if (bitWidth(operand.type) <= 16)
      operand.values = valueTable(operand.type);
    for (int lane = 0; lane < intrinsic.subgroupSize; ++lane) {
      for (int reg = 0; reg < operand.length; ++reg) {
        Coordinates element = source.layout->apply({reg, lane});
        operand.positions.push_back(element[0] * source.layout->shape()[1] + element[1]);
      }
    }
    return operand;
  };
  a = prepare(intrinsic.a(), modifiers.unsignedA);
  b = prepare(intrinsic.b(), modifiers.unsignedB);
  c = prepare(intrinsic.c(), false);
  if (modifiers.hasScales)
    scales = {prepare(intrinsic.aScale(), false), prepare(intrinsic.bScale(), false)};
}

template <typename Number>
void MmaEmulator::gather(const Operand &operand, const std::byte *const *inputs, int firstLane,
                         int endLane, Number *matrix) const {
  auto each = [&, length = operand.length](auto read) {
    const uint16_t *position = &operand.positions[firstLane * length];
    for (int lane = firstLane; lane < endLane; ++lane) {
      const std::byte *bytes = inputs[lane] + operand.offset;
      for (int i = 0; i < length; ++i)
        matrix[*position++] = read(bytes, i);
    }
  };
  const float *values = operand.values;
  int width = bitWidth(operand.type);
  int stride = &operand == &c ? slots : 1, first = stride > 1 ? modifiers.half : 0;
  if (width == 16)
    each([=](auto bytes, int i) { return values[load<uint16_t>(bytes, i * stride + first)]; });
  else if (width == 8)
    each([=](auto bytes, int i) { return values[load<uint8_t>(bytes, i)]; });
  else if (operand.takesByte)
    each([=](auto bytes, int i) {
      return values[load<uint8_t>(bytes, i) >> (width == 4 ? 2 : 0) & ((1 << width) - 1)];
    });
  else if (width < 8)
    each([=](auto bytes, int i) { return values[loadBits(bytes, i, width)]; });
  else if (operand.type == ElementType::TF32)
    each([](auto bytes, int i) {
      return std::bit_cast<float>(load<uint32_t>(bytes, i) & ~0x1fffu);
    });
  else if (operand.type == ElementType::F32)
    each(load<float>);
  else if (operand.type == ElementType::F64)
    each(load<double>);
  else
    each(load<int32_t>);
}

template <typename Number>
void MmaEmulator::scatter(const Number *matrix, std::byte *const *outputs, int firstLane,
                          int endLane) const {
  auto each = [&, length = c.length](auto convert) {
    const uint16_t *position = &c.positions[firstLane * length];
    int stride = slots, first = stride > 1 ? modifiers.half : 0;
    for (int lane = firstLane; lane < endLane; ++lane)
      for (int i = 0; i < length; ++i)
        store(outputs[lane], i * stride + first, convert(matrix[*position++]));
  };
  if (c.type == ElementType::F32)
    each([](Number sum) { return float(sum); });
  else if (c.type == ElementType::F64)
    each([](Number sum) { return double(sum); });
  else if (c.type != ElementType::I32)
    each([&](Number sum) { return uint16_t(encode(c.type, sum)); });
  else if (modifiers.saturates)
    each([](Number sum) { return int32_t(std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX)); });
  else
    each([](Number sum) { return uint32_t(int64_t(sum)); });
}

void MmaEmulator::applyScales(const std::byte *const *inputs, double *left, double *right) const {
  int m = intrinsic.m, n = intrinsic.n, k = intrinsic.k, block = intrinsic.scaleBlock();
  std::array<std::array<double, kMaxLanes>, 2> factors;
  for (int side : {0, 1})
    for (int lane = 0; lane < intrinsic.subgroupSize; ++lane)
      if (modifiers.scaleLanes[side] >> lane & 1)
        gather(scales[side], inputs, lane, lane + 1, factors[side].data());
  // The e4m3 of a scale has no sign.
  for (int depth = 0; depth < k; ++depth) {
    for (int row = 0; row < m; ++row)
      left[row * k + depth] *= std::abs(factors[0][row * (k / block) + depth / block]);
    for (int column = 0; column < n; ++column)
      right[depth * n + column] *= std::abs(factors[1][depth / block * n + column]);
  }
}

template <typename Number>
void MmaEmulator::compute(const std::byte *const *inputs, std::byte *const *outputs) const {
  int m = intrinsic.m, n = intrinsic.n, k = intrinsic.k, lanes = intrinsic.subgroupSize;
  Number left[kMaxElements], right[kMaxElements], acc[kMaxElements];
  // Each half of an RDNA3 wave reads its own copy of A and B, so copies that differ show.
  int team = intrinsic.family == Family::WmmaRdna3 ? lanes / 2 : lanes;
  for (int first = 0; first < lanes; first += team) {
    gather(a, inputs, first, first + team, left);
    gather(b, inputs, first, first + team, right);
    gather(c, inputs, 0, lanes, acc);
    if (modifiers.negateA != modifiers.negateB)
      std::transform(left, left + m * k, left, std::negate());
    if (modifiers.negateC)
      std::transform(acc, acc + m * n, acc, std::negate());
    if constexpr (std::is_same_v<Number, double>)
      if (modifiers.hasScales)
        applyScales(inputs, left, right);
    if (a.type == ElementType::F32 || a.type == ElementType::F64)
      multiplyFused(left, right, acc, m, n, k);
    else if (!modifiers.accumulatesNarrowly)
      multiply(left, right, acc, m, n, k);
    else if constexpr (std::is_same_v<Number, float>)
      multiplyNarrowly(intrinsic, m, left, right, acc);
    scatter(acc, outputs, first, first + team);
  }
}

void MmaEmulator::run(const std::byte *const *inputs, std::byte *const *outputs) const {
  if (slots > 1)
    for (int lane = 0; lane < intrinsic.subgroupSize; ++lane)
      std::memcpy(outputs[lane], inputs[lane] + c.offset, c.length * sizeof(uint32_t));
  // A double holds any integer sum exactly, and any scaled input.
  if (c.type == ElementType::I32 || c.type == ElementType::F64 || modifiers.hasScales)
    compute<double>(inputs, outputs);
  else
    compute<float>(inputs, outputs);
}

} // namespace heddle::cpu
