// The number formats, against LLVM's APFloat.
#include "dialects/ElementTypes.h"

#include "mlir/AsmParser/AsmParser.h"

#include <gtest/gtest.h>

#include <random>

namespace heddle {
namespace {

using llvm::APFloat;

class NumberFormat : public testing::TestWithParam<ElementType> {
protected:
  /// APFloat keeps a tf32 in 19 bits.
  int slack() const { return GetParam() == ElementType::TF32 ? 13 : 0; }

  const llvm::fltSemantics &semantics() {
    return slack() ? APFloat::FloatTF32()
                   : llvm::cast<mlir::FloatType>(registerType(&context, GetParam()))
                         .getFloatSemantics();
  }

  /// All of them, or a sample.
  std::vector<uint64_t> patterns() const {
    int width = bitWidth(GetParam()) - slack();
    std::mt19937_64 random(width);
    std::vector<uint64_t> all(size_t(1) << std::min(width, 16));
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = width <= 16 ? i : random() >> (64 - width);
    return all;
  }

  double expectedValue(uint64_t bits) {
    APFloat value(semantics(), llvm::APInt(bitWidth(GetParam()) - slack(), bits));
    if (value.isNaN())
      return std::nan("");
    bool inexact = false;
    value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &inexact);
    return value.convertToDouble();
  }

  void expectRoundsAlike(double value) {
    APFloat rounded(value);
    bool inexact = false;
    rounded.convert(semantics(), APFloat::rmNearestTiesToEven, &inexact);
    uint64_t bits = encode(GetParam(), value);
    if (rounded.isNaN())
      ASSERT_TRUE(std::isnan(decode(GetParam(), bits))) << value;
    else
      ASSERT_EQ(bits, rounded.bitcastToAPInt().getZExtValue() << slack()) << value;
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

TEST_P(NumberFormat, DecodesEveryPattern) {
  for (uint64_t bits : patterns()) {
    double expected = expectedValue(bits), found = decode(GetParam(), bits << slack());
    if (std::isnan(expected))
      ASSERT_TRUE(std::isnan(found)) << bits;
    else
      ASSERT_EQ(std::bit_cast<uint64_t>(found), std::bit_cast<uint64_t>(expected)) << bits;
  }
}

TEST_P(NumberFormat, RoundsValuesTiesAndOverflows) {
  for (uint64_t bits : patterns()) {
    double low = expectedValue(bits & ~uint64_t(1)), high = expectedValue(bits | 1);
    double tie = low / 2 + high / 2;
    for (double value : {low, high, tie, std::nextafter(tie, low), std::nextafter(tie, high),
                         high + (high - tie), high * 1.3, high * 5}) {
      // Below its smallest value APFloat gives f8E8M0FNU a zero that the format lacks.
      if (std::isfinite(value) && (GetParam() != ElementType::F8E8M0FNU || value >= 0x1p-126))
        ASSERT_NO_FATAL_FAILURE(expectRoundsAlike(value));
    }
  }
}

std::vector<ElementType> floatTypes() {
  std::vector<ElementType> types;
  std::ranges::copy_if(allElementTypes(), std::back_inserter(types), isFloat);
  return types;
}

INSTANTIATE_TEST_SUITE_P(All, NumberFormat, testing::ValuesIn(floatTypes()),
                         [](auto info) { return typeName(info.param); });

TEST(ElementTypes, NamesAreMlirs) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (ElementType type : allElementTypes())
    EXPECT_EQ(toElementType(mlir::parseType(typeName(type), &context)), type) << typeName(type);
  EXPECT_EQ(toElementType(mlir::parseType("i7", &context)), std::nullopt);
}

TEST(ElementTypes, IntegersRoundToEvenAndSaturate) {
  EXPECT_EQ(decode(ElementType::I4, 0xf9), -7);
  EXPECT_EQ(decode(ElementType::U4, 0xf9), 9);
  EXPECT_EQ(encode(ElementType::I8, -2.5), 0xfeu);
  EXPECT_EQ(encode(ElementType::I8, 300), 127u);
  EXPECT_EQ(encode(ElementType::U8, -3), 0u);
  EXPECT_EQ(encode(ElementType::I64, -1e30), uint64_t(1) << 63);
  EXPECT_EQ(encode(ElementType::U64, 1e30), ~uint64_t(0));
}

} // namespace
} // namespace heddle
