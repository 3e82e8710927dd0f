#include "backends/llvm/Builtins.h"

#include "llvm/ADT/APFloat.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace heddle {
namespace {

// A 16-bit float travels in the low bits of a float register, so these take and return floats.

float inFloatRegister(uint32_t bits) { return std::bit_cast<float>(bits); }

float narrow(double value, const llvm::fltSemantics &format) {
  llvm::APFloat number(value);
  bool isInexact = false;
  number.convert(format, llvm::APFloat::rmNearestTiesToEven, &isInexact);
  return inFloatRegister(number.bitcastToAPInt().getZExtValue());
}

float doubleToHalf(double value) { return narrow(value, llvm::APFloat::IEEEhalf()); }
float floatToHalf(float value) { return doubleToHalf(value); }
float doubleToBfloat(double value) { return narrow(value, llvm::APFloat::BFloat()); }

/// Called for every bf16 result on most CPUs, so it avoids APFloat.
float floatToBfloat(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value))
    return inFloatRegister(bits >> 16 | 0x40);
  return inFloatRegister((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

float halfToFloat(float half) {
  llvm::APInt bits(16, std::bit_cast<uint32_t>(half) & 0xffff);
  return llvm::APFloat(llvm::APFloat::IEEEhalf(), bits).convertToFloat();
}

double halfToDouble(float half) { return halfToFloat(half); }

template <typename T>
T divide(T left, T right) {
  return left / right;
}

template <typename T>
T remainderOf(T left, T right) {
  return left % right;
}

template <typename To, typename From>
To convert(From value) {
  return static_cast<To>(value);
}

template <typename T>
T integerPower(T base, int exponent) {
  return T(std::pow(base, exponent));
}

template <typename Function>
Builtin entry(const char *name, Function *function) {
  return {name, reinterpret_cast<const void *>(function)};
}

} // namespace

#define LIBM(name, ...)                                                                            \
  entry<double(__VA_ARGS__)>(#name, ::name), entry<double(__VA_ARGS__)>("libm." #name, ::name),    \
      entry(#name "f", ::name##f), entry("libm." #name "f", ::name##f)
#define UNARY(name) LIBM(name, double)
#define BINARY(name) LIBM(name, double, double)

std::span<const Builtin> builtins() {
  using Wide = __int128;
  using UnsignedWide = unsigned __int128;
  // clang-format off
  static const Builtin all[] = {
      UNARY(acos), UNARY(acosh), UNARY(asin), UNARY(asinh), UNARY(atan), UNARY(atanh), UNARY(cbrt),
      UNARY(ceil), UNARY(cos), UNARY(cosh), UNARY(erf), UNARY(erfc), UNARY(exp), UNARY(exp10),
      UNARY(exp2), UNARY(expm1), UNARY(floor), UNARY(log), UNARY(log10), UNARY(log1p), UNARY(log2),
      UNARY(nearbyint), UNARY(rint), UNARY(round), UNARY(roundeven), UNARY(sin), UNARY(sinh),
      UNARY(sqrt), UNARY(tan), UNARY(tanh), UNARY(trunc), BINARY(atan2), BINARY(fmax), BINARY(fmin),
      BINARY(fmod), BINARY(pow), LIBM(fma, double, double, double), LIBM(ldexp, double, int),
      entry("sincos", ::sincos), entry("sincosf", ::sincosf),
      entry("memcpy", ::memcpy), entry("memmove", ::memmove), entry("memset", ::memset),
      entry("memcmp", ::memcmp), entry("bcmp", ::memcmp),
      entry("__truncsfhf2", floatToHalf), entry("__truncdfhf2", doubleToHalf),
      entry("__truncsfbf2", floatToBfloat), entry("__truncdfbf2", doubleToBfloat),
      entry("__extendhfsf2", halfToFloat), entry("__extendhfdf2", halfToDouble),
      entry("__powisf2", integerPower<float>), entry("__powidf2", integerPower<double>),
      entry("__divti3", divide<Wide>), entry("__udivti3", divide<UnsignedWide>),
      entry("__modti3", remainderOf<Wide>), entry("__umodti3", remainderOf<UnsignedWide>),
      entry("__floattisf", convert<float, Wide>), entry("__floattidf", convert<double, Wide>),
      entry("__fixsfti", convert<Wide, float>), entry("__fixdfti", convert<Wide, double>),
      entry("__floatuntisf", convert<float, UnsignedWide>),
      entry("__floatuntidf", convert<double, UnsignedWide>),
      entry("__fixunssfti", convert<UnsignedWide, float>),
      entry("__fixunsdfti", convert<UnsignedWide, double>),
  };
  // clang-format on
  return all;
}

} // namespace heddle
