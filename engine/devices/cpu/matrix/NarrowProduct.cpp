#include "devices/cpu/matrix/NarrowProduct.h"

#include "hardware/Accumulation.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::cpu {
namespace {

constexpr int maxN = 256, maxK = 32, width = 8;
constexpr uint32_t exponentMask = 0x7F80'0000, keptMask = ~0u << (23 - narrowFractionBits);

float masked(float value, uint32_t mask) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & mask);
}

/// The power of two in each value's exponent field. The hardware adds those fields for a product,
/// and does not normalise it.
void readExponents(ElementType type, const float *values, int count, float *powers) {
  float leastNormal = decode(type, 1) / epsilon(type);
  for (int i = 0; i < count; ++i)
    powers[i] = values[i] == 0 ? 0 : std::max(masked(values[i], exponentMask), leastNormal);
}

} // namespace

void multiplyNarrowly(const Intrinsic &mma, int rows, const float *a, const float *b, float *c) {
  // Ada adds the products in two halves.
  int n = mma.n, k = mma.k, together = mma.family == Family::Wgmma ? k : 16;
  float powersOfA[maxK], powersOfB[maxK * maxN];
  readExponents(mma.b().type, b, k * n, powersOfB);
  for (int row = 0; row < rows; ++row, a += k, c += n) {
    readExponents(mma.a().type, a, k, powersOfA);
    for (int column = 0; column < n; column += width)
      for (int first = 0; first < k; first += together) {
        float *sums = c + column, plain[width], scales[width], kept[width];
        for (int i = 0; i < width; ++i)
          scales[i] = std::max(masked(plain[i] = sums[i], exponentMask), 0x1p-100f);
        for (int step = first; step < first + together; ++step)
          for (int i = 0; i < width; ++i) {
            plain[i] += a[step] * b[step * n + column + i];
            scales[i] = std::max(scales[i], powersOfA[step] * powersOfB[step * n + column + i]);
          }
        // In units of the last bit that is kept. Infinities and NaNs go the plain way.
        for (int i = 0; i < width; ++i) {
          scales[i] = (1 << narrowFractionBits) / scales[i];
          kept[i] = std::trunc(sums[i] * scales[i]);
        }
        for (int step = first; step < first + together; ++step)
          for (int i = 0; i < width; ++i) {
            float product = a[step] * b[step * n + column + i] * scales[i];
            kept[i] += float(int32_t(std::isnan(product) ? 0 : product));
          }
        for (int i = 0; i < width; ++i)
          sums[i] = std::isfinite(plain[i]) ? masked(kept[i] / scales[i], keptMask) : plain[i];
      }
  }
}

} // namespace heddle::cpu
