#include "devices/cpu/matrix/NarrowMma.h"

#include "hardware/Accumulation.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::cpu {
namespace {

constexpr int kMaxN = 256, kMaxK = 32, kWidth = 8;
constexpr uint32_t kExponentMask = 0x7F80'0000, kKeptMask = ~0u << (23 - kNarrowFractionBits);

float masked(float value, uint32_t mask) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & mask);
}

/// The power of two in each value's exponent field. The hardware adds those fields for a product,
/// and does not normalise it.
void readExponents(ElementType type, const float *values, int count, float *powers) {
  float leastNormal = decode(type, 1) / epsilon(type);
  for (int i = 0; i < count; ++i)
    powers[i] = values[i] == 0 ? 0 : std::max(masked(values[i], kExponentMask), leastNormal);
}

} // namespace

void multiplyNarrowly(const Intrinsic &mma, int rows, const float *a, const float *b, float *c) {
  // Ada adds the products in two halves.
  int n = mma.n, k = mma.k, together = mma.family == Family::Wgmma ? k : 16;
  float powersOfA[kMaxK], powersOfB[kMaxK * kMaxN];
  readExponents(mma.b().type, b, k * n, powersOfB);
  for (int row = 0; row < rows; ++row, a += k, c += n) {
    readExponents(mma.a().type, a, k, powersOfA);
    for (int column = 0; column < n; column += kWidth)
      for (int first = 0; first < k; first += together) {
        float *acc = c + column, plain[kWidth], scales[kWidth], kept[kWidth];
        for (int i = 0; i < kWidth; ++i)
          scales[i] = std::max(masked(plain[i] = acc[i], kExponentMask), 0x1p-100f);
        for (int step = first; step < first + together; ++step)
          for (int i = 0; i < kWidth; ++i) {
            plain[i] += a[step] * b[step * n + column + i];
            scales[i] = std::max(scales[i], powersOfA[step] * powersOfB[step * n + column + i]);
          }
        // In units of the last bit that is kept. Infinities and NaNs go the plain way.
        for (int i = 0; i < kWidth; ++i) {
          scales[i] = (1 << kNarrowFractionBits) / scales[i];
          kept[i] = std::trunc(acc[i] * scales[i]);
        }
        for (int step = first; step < first + together; ++step)
          for (int i = 0; i < kWidth; ++i) {
            float product = a[step] * b[step * n + column + i] * scales[i];
            kept[i] += float(int32_t(std::isnan(product) ? 0 : product));
          }
        for (int i = 0; i < kWidth; ++i)
          acc[i] = std::isfinite(plain[i]) ? masked(kept[i] / scales[i], kKeptMask) : plain[i];
      }
  }
}

} // namespace heddle::cpu
