#include "session/worker/tuner/TrialData.h"

#include "strings/Text.h"

#include <random>

namespace heddle::tuner {
namespace {

constexpr double kTypicalSum = 16;
/// Large arrays repeat after this many elements. It is prime, so that their rows still differ.
constexpr int64_t kPeriod = 262139;

Bytes generate(const ArraySpec &array, llvm::function_ref<double()> draw) {
  size_t size = storageBytes(array.type), period = std::min(array.length(), kPeriod) * size;
  Bytes bytes(array.length() * size);
  for (size_t offset = 0; offset < period; offset += size) {
    // A scale has neither a sign nor a zero.
    uint64_t bits =
        encode(array.type, array.type == ElementType::F8E8M0FNU ? 1 + (draw() < 0) : draw());
    std::memcpy(&bytes[offset], &bits, size);
  }
  for (size_t offset = period; offset < bytes.size(); offset += period)
    std::memcpy(&bytes[offset], bytes.data(), std::min(period, bytes.size() - offset));
  return bytes;
}

} // namespace

Bytes scatteredOnes(const ArraySpec &array, double terms, int seed) {
  std::mt19937 random(seed);
  double density = std::min(kTypicalSum / std::sqrt(terms), 2.0 / 3);
  std::discrete_distribution<int> pick{density / 2, 1 - density, density / 2};
  return generate(array, [&] { return pick(random) - 1; });
}

Bytes typicalValues(const ArraySpec &array, int seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  return generate(array, [&] {
    return isFloat(array.type) ? normal(random) : std::round(16 * normal(random));
  });
}

std::string findDifference(ElementType type, const Bytes &got, const Bytes &wanted, double slack) {
  int size = storageBytes(type);
  auto at = [&](const Bytes &bytes, size_t offset) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], size);
    return decode(type, bits);
  };
  if (got == wanted)
    return "";
  // An elementwise op may cancel numbers of about 1, unless it has scaled them all down.
  std::vector<float> sizes;
  double largest = 0;
  for (size_t offset = 0; offset < wanted.size(); offset += size)
    if (double y = std::abs(at(wanted, offset)); y > 0) {
      sizes.push_back(std::min(y, 1.0));
      largest = std::isfinite(y) ? std::max(largest, y) : largest;
    }
  auto quartile = sizes.begin() + sizes.size() / 4;
  std::ranges::nth_element(sizes, quartile);
  double scale = sizes.empty() ? 0 : *quartile;
  // A few steps of a narrow type would be as much as a missing term.
  double relative = std::min(size, 4) * epsilon(type);
  for (size_t offset = 0; offset < got.size(); offset += size) {
    double x = at(got, offset), y = at(wanted, offset);
    if (x != y && !(std::isnan(x) && std::isnan(y)) &&
        !(std::isfinite(y) &&
          std::abs(x - y) <= relative * std::max(std::abs(y), scale) + slack * largest))
      return concat("element ", offset / size, " of the result is ", x, ", not ", y);
  }
  return "";
}

} // namespace heddle::tuner
