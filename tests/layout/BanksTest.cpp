#include "RandomLayouts.h"

#include "layout/Banks.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

const Layout columnOfLanes = Layout::parse("32x1 lane[32:d0]");
/// What ldmatrix.x4 reads of a 16x16 block.
const Layout ldmatrixRows = Layout::parse("16x16 register[8:d1] lane[16:d0, 2:d1*8]");

int64_t waysAtStride(int64_t strideBytes, int accessBytes, BankModel model = {}) {
  std::vector<int64_t> addresses(32);
  for (int lane = 0; lane < 32; ++lane)
    addresses[lane] = lane * strideBytes;
  return conflictsOfInstruction(addresses, accessBytes, model).ways;
}

TEST(Banks, AStrideOfWordsConflictsByItsGcdWithTheBanks) {
  for (int words = 1; words <= 66; ++words)
    EXPECT_EQ(waysAtStride(4 * words, 4), std::gcd(words, 32)) << words;
  EXPECT_EQ(waysAtStride(8, 4, {.banks = 64}), 1);
}

TEST(Banks, SharedWordsAndWideContiguousAccessesAreFree) {
  EXPECT_EQ(waysAtStride(0, 4), 1);
  EXPECT_EQ(waysAtStride(1, 1), 1);
  EXPECT_EQ(waysAtStride(8, 8), 1);
  EXPECT_EQ(waysAtStride(16, 16), 1);
  EXPECT_EQ(waysAtStride(32, 16), 2);
  EXPECT_EQ(conflictsOfInstruction(std::array<int64_t, 3>{0, -1, -1}, 4).ways, 1);
}

TEST(Banks, TheExampleInItsHeader) {
  Layout tile = Layout::rowMajor({32, 32});
  EXPECT_EQ(conflictsOfAccess(columnOfLanes, tile, 32).passes, 32);
  ConflictRemedies remedies = findRemedies({&columnOfLanes, 1}, tile, 32);
  EXPECT_EQ(remedies.swizzled, tile.with({5, 0, 5}));
  EXPECT_EQ(remedies.padded, tile.with({}, {32, 1}));
}

TEST(Banks, FindsHoppersSwizzlesForLdmatrix) {
  for (int rowBytes : {32, 64, 128}) {
    Layout tile = Layout::rowMajor({64, rowBytes / 2});
    BankConflicts conflicts = conflictsOfAccess(ldmatrixRows, tile, 16);
    EXPECT_EQ(conflicts.accessBits, 128);
    EXPECT_EQ(conflicts.ways, rowBytes / 16);
    ConflictRemedies remedies = findRemedies({&ldmatrixRows, 1}, tile, 16);
    EXPECT_EQ(remedies.swizzled, tile.with(Swizzle::ofWidth(rowBytes, 16)));
    EXPECT_EQ(remedies.padded, tile.with({}, {rowBytes / 2, 8}));
  }
}

TEST(Banks, RemediesLeaveEveryBankOneWordAndKeepTheWidth) {
  int cured = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Shape shape{16, 32};
    Digits digits = primeDigits(shape, random);
    Layout fragment({.shape = shape,
                     .registers = {digits.begin() + 5, digits.end()},
                     .lanes = {digits.begin(), digits.begin() + 5}});
    Layout tile = Layout::rowMajor(shape);
    int words = conflictsOfAccess(fragment, tile, 32).accessBits / 32;
    auto [swizzled, padded] = findRemedies({&fragment, 1}, tile, 32);
    for (const std::optional<Layout> &cure : {swizzled, padded}) {
      if (!cure)
        continue;
      ++cured;
      EXPECT_EQ(conflictsOfAccess(fragment, *cure, 32).accessBits, 32 * words);
      std::set<std::array<int64_t, 3>> taken;
      for (Place place : placesOf(fragment))
        ASSERT_TRUE(taken
                        .insert({place.reg / words, place.lane * words / 32,
                                 cure->offsetOf(fragment.apply(place)) % 32})
                        .second)
            << fragment.toString() << " in " << cure->toString();
    }
  }
  EXPECT_GT(cured, 30);
}

} // namespace
} // namespace heddle
