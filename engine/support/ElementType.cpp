#include "support/ElementType.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace heddle {
namespace {

/// How a format spends its bit patterns.
enum class Kind : uint8_t {
  Signed,
  Unsigned,
  /// The top exponent holds the infinities and the NaNs.
  Ieee,
  /// No infinity; all ones is NaN.
  AllOnesNan,
  /// No infinity; the pattern of -0 is NaN.
  NegativeZeroNan,
  /// Every pattern is a number.
  Finite,
  /// A bare exponent: no sign and no zero; all ones is NaN.
  PowerOfTwo,
};

struct Format {
  const char *name;
  int width;
  Kind kind;
  int exponentBits = 0;
  int fractionBits = 0;
  int bias = 0;

  int magnitudeBits() const { return exponentBits + fractionBits; }
  /// Unused low bits, which only tf32 has.
  int slack() const { return width - 1 - magnitudeBits(); }
};

// In the order of ElementType.
constexpr Format kFormats[] = {
    {"i1", 1, Kind::Unsigned},
    {"i4", 4, Kind::Signed},
    {"i8", 8, Kind::Signed},
    {"i16", 16, Kind::Signed},
    {"i32", 32, Kind::Signed},
    {"i64", 64, Kind::Signed},
    {"ui4", 4, Kind::Unsigned},
    {"ui8", 8, Kind::Unsigned},
    {"ui16", 16, Kind::Unsigned},
    {"ui32", 32, Kind::Unsigned},
    {"ui64", 64, Kind::Unsigned},
    {"f16", 16, Kind::Ieee, 5, 10, 15},
    {"bf16", 16, Kind::Ieee, 8, 7, 127},
    {"tf32", 32, Kind::Ieee, 8, 10, 127},
    {"f32", 32, Kind::Ieee, 8, 23, 127},
    {"f64", 64, Kind::Ieee, 11, 52, 1023},
    {"f8E4M3FN", 8, Kind::AllOnesNan, 4, 3, 7},
    {"f8E5M2", 8, Kind::Ieee, 5, 2, 15},
    {"f8E4M3FNUZ", 8, Kind::NegativeZeroNan, 4, 3, 8},
    {"f8E5M2FNUZ", 8, Kind::NegativeZeroNan, 5, 2, 16},
    {"f8E8M0FNU", 8, Kind::PowerOfTwo, 8, 0, 127},
    {"f6E2M3FN", 6, Kind::Finite, 2, 3, 1},
    {"f6E3M2FN", 6, Kind::Finite, 3, 2, 3},
    {"f4E2M1FN", 4, Kind::Finite, 2, 1, 1},
};
static_assert(std::size(kFormats) == size_t(ElementType::F4E2M1FN) + 1);

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

const Format &formatOf(ElementType type) { return kFormats[size_t(type)]; }

uint64_t ones(int count) { return count == 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1; }

/// For exponents that a normal double can have.
double powerOfTwo(int exponent) { return std::bit_cast<double>(uint64_t(exponent + 1023) << 52); }

double decodeFloat(const Format &format, uint64_t bits) {
  bits >>= format.slack();
  bool negative = bits >> format.magnitudeBits();
  uint64_t magnitude = bits & ones(format.magnitudeBits());
  uint64_t fraction = magnitude & ones(format.fractionBits);
  int exponent = magnitude >> format.fractionBits;

  double value;
  if (format.kind == Kind::Ieee && exponent == ones(format.exponentBits))
    value = fraction ? kNotANumber : std::numeric_limits<double>::infinity();
  else if ((format.kind == Kind::AllOnesNan && magnitude == ones(format.magnitudeBits())) ||
           (format.kind == Kind::NegativeZeroNan && negative && magnitude == 0))
    value = kNotANumber;
  else
    value = double(fraction | uint64_t(exponent != 0) << format.fractionBits) *
            powerOfTwo(std::max(exponent, 1) - format.bias - format.fractionBits);
  return negative ? -value : value;
}

/// The exponent and fraction fields nearest to |value|, as if the exponent had no upper limit.
uint64_t roundMagnitude(const Format &format, double value) {
  uint64_t bits = std::bit_cast<uint64_t>(value) & ones(63);
  int exponent = int(bits >> 52) - 1023 + format.bias;
  uint64_t significand = (bits & ones(52)) | uint64_t(1) << 52;
  int dropped = 52 - format.fractionBits + std::max(1 - exponent, 0);
  if (dropped > 54)
    return 0;
  uint64_t odd = (significand >> dropped) & 1;
  uint64_t rounded = (significand + ones(dropped - 1) + odd) >> dropped;
  // The leading one, and any carry out of the fraction, add themselves to the exponent.
  return (uint64_t(std::max(exponent - 1, 0)) << format.fractionBits) + rounded;
}

uint64_t encodeFloat(const Format &format, double value) {
  uint64_t signBit = uint64_t(1) << format.magnitudeBits();
  uint64_t sign = std::signbit(value) ? signBit : 0;
  uint64_t magnitude = roundMagnitude(format, value);
  switch (format.kind) {
  case Kind::Ieee: {
    uint64_t infinity = ones(format.exponentBits) << format.fractionBits;
    uint64_t quiet = std::isnan(value) ? uint64_t(1) << (format.fractionBits - 1) : 0;
    return (sign | std::min(magnitude, infinity) | quiet) << format.slack();
  }
  case Kind::NegativeZeroNan:
    return magnitude >= signBit ? signBit : magnitude == 0 ? 0 : sign | magnitude;
  default:
    // All ones is NaN, or else the largest number.
    return sign | std::min(magnitude, signBit - 1);
  }
}

uint64_t encodePowerOfTwo(const Format &format, double value) {
  if (!(value >= 0))
    return ones(format.width);
  int exponent = int(((std::bit_cast<uint64_t>(value) & ones(63)) + (uint64_t(1) << 51)) >> 52);
  return std::clamp<int>(exponent - 1023 + format.bias, 0, ones(format.width));
}

uint64_t encodeInteger(const Format &format, double value) {
  if (std::isnan(value))
    return 0;
  bool isSigned = format.kind == Kind::Signed;
  double limit = powerOfTwo(format.width - isSigned);
  value = std::max(std::nearbyint(value), isSigned ? -limit : 0.0);
  if (value >= limit)
    return ones(format.width - isSigned);
  return isSigned ? uint64_t(int64_t(value)) & ones(format.width) : uint64_t(value);
}

} // namespace

std::span<const ElementType> allElementTypes() {
  static constexpr auto kAll = [] {
    std::array<ElementType, std::size(kFormats)> types{};
    for (size_t i = 0; i < types.size(); ++i)
      types[i] = ElementType(i);
    return types;
  }();
  return kAll;
}

const char *typeName(ElementType type) { return formatOf(type).name; }

std::optional<ElementType> findElementType(std::string_view name) {
  for (ElementType type : allElementTypes())
    if (name == typeName(type))
      return type;
  return std::nullopt;
}

int bitWidth(ElementType type) { return formatOf(type).width; }

bool isFloat(ElementType type) { return formatOf(type).exponentBits != 0; }

double epsilon(ElementType type) {
  return isFloat(type) ? powerOfTwo(-formatOf(type).fractionBits) : 0;
}

double decode(ElementType type, uint64_t bits) {
  if (type == ElementType::F64)
    return std::bit_cast<double>(bits);
  if (type == ElementType::F32)
    return std::bit_cast<float>(uint32_t(bits));
  const Format &format = formatOf(type);
  bits &= ones(format.width);
  switch (format.kind) {
  case Kind::Signed:
    return double(int64_t(bits << (64 - format.width)) >> (64 - format.width));
  case Kind::Unsigned:
    return double(bits);
  case Kind::PowerOfTwo:
    return bits == ones(format.width) ? kNotANumber : powerOfTwo(int(bits) - format.bias);
  default:
    return decodeFloat(format, bits);
  }
}

uint64_t encode(ElementType type, double value) {
  if (type == ElementType::F64)
    return std::bit_cast<uint64_t>(value);
  const Format &format = formatOf(type);
  if (!isFloat(type))
    return encodeInteger(format, value);
  return format.kind == Kind::PowerOfTwo ? encodePowerOfTwo(format, value)
                                         : encodeFloat(format, value);
}

} // namespace heddle
