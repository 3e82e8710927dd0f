#include "RandomLayouts.h"

#include "layout/Conversion.h"
#include "support/Diagnostic.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

using testing::HasSubstr;

/// Calls `check` with many seeded layouts.
template <typename Check>
void forRandomFragments(Check check) {
  for (unsigned seed = 0; seed < 150 && !testing::Test::HasFailure(); ++seed) {
    std::mt19937 random(seed);
    Layout layout = randomFragment(randomShape(random), random);
    SCOPED_TRACE(layout.toString());
    check(layout, random);
  }
}

int64_t rowMajorNumber(const Coordinates &element, const Shape &shape) {
  int64_t number = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    number = number * shape[dim] + element[dim];
  return number;
}

std::string problemOf(std::string_view text) {
  try {
    Layout::parse(text);
    return "";
  } catch (const Error &error) {
    return error.what();
  }
}

TEST(Layout, TheExampleInItsHeader) {
  Layout layout(
      {.shape = {16, 8}, .registers = {{2, 1, 1}, {2, 0, 8}}, .lanes = {{4, 1, 2}, {8, 0, 1}}});
  EXPECT_EQ(layout.apply({.reg = 3, .lane = 13}), (Coordinates{11, 3}));
  EXPECT_EQ(layout.toString(), "16x8 register[2:d1, 2:d0*8] lane[4:d1*2, 8:d0]");
}

TEST(Layout, SaysWhyPartsAreInvalid) {
  EXPECT_THAT(problemOf("8 lane[4:d0, 2:d0*2]"), HasSubstr("overlap"));
  EXPECT_THAT(problemOf("8 lane[2:d0, 2:d0*4]"), HasSubstr("gap"));
  EXPECT_THAT(problemOf("8 lane[4:d0]"), HasSubstr("cover 4 elements"));
  EXPECT_THAT(problemOf("8 lane[8:d1]"), HasSubstr("rank 1"));
  EXPECT_THAT(problemOf("0x8"), HasSubstr("extent 0"));
  EXPECT_THAT(problemOf("8 lane[2:d0] offset[4:d0*2]"), HasSubstr("either"));
  EXPECT_THAT(problemOf("8 offset[8:d0, 2:copy]"), HasSubstr("copies"));
  EXPECT_THAT(problemOf("8x8 swizzle(3, 0, 1)"), HasSubstr("bits <= shift"));
  EXPECT_THAT(problemOf("3x4 swizzle(3, 0, 3)"), HasSubstr("does not divide"));
  EXPECT_THAT(problemOf("8x8 pad(0, 1)"), HasSubstr("padding"));
  EXPECT_THAT(problemOf("2000000000x2000000000x2000000000"), HasSubstr("at most"));
  EXPECT_THAT(problemOf("8x8 lanes[8:d0]"), HasSubstr("expected '[' at column 9"));
}

TEST(Layout, CanonicalFormPlacesElementsAsItsPartsDo) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    LayoutParts parts = randomFragmentParts(randomShape(random), random);
    Layout layout(parts);
    for (Place place : placesOf(layout)) {
      Coordinates expected(parts.shape.size());
      int64_t number = place.reg + layout.size(Axis::Register) * (place.lane + 4 * place.warp);
      for (Axis axis : kAllAxes) {
        for (const Digit &digit : parts.digits(axis)) {
          if (!digit.replicates())
            expected[digit.dim] += number % digit.extent * digit.stride;
          number /= digit.extent;
        }
      }
      ASSERT_EQ(layout.apply(place), expected) << layout.toString();
    }
  }
}

TEST(Layout, TextRoundTrips) {
  forRandomFragments(
      [](const Layout &layout, auto &) { EXPECT_EQ(Layout::parse(layout.toString()), layout); });
  for (const char *text :
       {"scalar lane[32:copy]", "8x64 offset[64:d1, 8:d0] swizzle(3, 3, 3) pad(64, 8)"})
    EXPECT_EQ(Layout::parse(text).toString(), text);
}

TEST(Layout, OwnersAreExactlyThePlacesThatHoldAnElement) {
  forRandomFragments([](const Layout &layout, auto &) {
    std::map<Coordinates, std::vector<Place>> holders;
    for (Place place : placesOf(layout))
      holders[layout.apply(place)].push_back(place);
    EXPECT_EQ(holders.size(), layout.elementCount());
    for (const auto &[element, places] : holders) {
      EXPECT_EQ(layout.owners(element), places);
      EXPECT_EQ(layout.copies(), places.size());
    }
  });
}

TEST(Layout, RepeatsReplicatesSlicesAndPermutes) {
  forRandomFragments([](const Layout &layout, auto &random) {
    int dim = random() % layout.rank();
    std::vector<int64_t> order(layout.rank());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    Layout repeated = layout.repeat(Axis::Warp, dim, 3), copied = layout.replicate(Axis::Warp, 3);
    Layout sliced = layout.slice(dim), permuted = layout.permute(order);
    EXPECT_EQ(layout.insertDim(dim).slice(dim), layout);
    EXPECT_EQ(sliced.copies() * sliced.elementCount(), placesOf(sliced).size());

    for (Place place : placesOf(layout)) {
      Coordinates element = layout.apply(place), moved = element, rest = element;
      Place third{place.reg, place.lane, place.warp + 2 * layout.size(Axis::Warp)};
      moved[dim] += 2 * layout.shape()[dim];
      EXPECT_EQ(repeated.apply(third), moved);
      EXPECT_EQ(copied.apply(third), element);
      for (int i = 0; i < layout.rank(); ++i)
        EXPECT_EQ(permuted.apply(place)[i], element[order[i]]);
      // A thread that held part of a row holds that row's sum.
      rest.erase(rest.begin() + dim);
      EXPECT_EQ(sliced.apply({sliced.owner(rest).reg, place.lane, place.warp}), rest);
    }
  });
}

TEST(Layout, ReshapeKeepsRowMajorNumbers) {
  int cut = 0;
  forRandomFragments([&](const Layout &layout, auto &random) {
    std::optional<Layout> flat = layout.reshape({layout.elementCount()});
    ASSERT_TRUE(flat);
    EXPECT_EQ(flat->reshape(layout.shape()), layout);
    Shape other(layout.shape().rbegin(), layout.shape().rend());
    if (std::optional<Layout> reshaped = layout.reshape(other); reshaped && ++cut)
      for (Place place : placesOf(layout))
        EXPECT_EQ(rowMajorNumber(reshaped->apply(place), other),
                  rowMajorNumber(layout.apply(place), layout.shape()));
  });
  EXPECT_GT(cut, 100);
  EXPECT_EQ(Layout::parse("2x3 lane[2:d0, 3:d1]").reshape({3, 2}), std::nullopt);
}

TEST(Layout, ComposesWithAnInverse) {
  int composed = 0;
  forRandomFragments([&](const Layout &layout, auto &random) {
    Layout shared({.shape = layout.shape(), .offsets = primeDigits(layout.shape(), random)});
    if (auto offsets = layout.composeWithInverse(shared);
        offsets && shared.isShared() && ++composed)
      for (Place place : placesOf(layout))
        EXPECT_EQ(offsets->apply(place), Coordinates{shared.offsetOf(layout.apply(place))});

    std::optional<Layout> inverse = layout.inverse();
    ASSERT_EQ(inverse.has_value(), layout.copies() == 1);
    if (inverse)
      for (Place place : placesOf(layout))
        EXPECT_EQ(inverse->elementAt(rowMajorNumber(layout.apply(place), layout.shape())),
                  (Coordinates{place.warp, place.lane, place.reg}));
  });
  EXPECT_GT(composed, 100);
}

TEST(Layout, SwizzlesAsTmaDoes) {
  for (int rowBytes : {32, 64, 128}) {
    Layout tile = *Layout::rowMajor({16, rowBytes / 2}).with(Swizzle::ofWidth(rowBytes, 16));
    EXPECT_EQ(tile.contiguousRun(1), 8);
    for (int64_t address = 0; address < 16 * rowBytes; address += 2) {
      Coordinates element{address / rowBytes, address % rowBytes / 2};
      int64_t expected = address ^ ((address >> 7) & (rowBytes / 16 - 1)) << 4;
      ASSERT_EQ(2 * tile.offsetOf(element), expected);
      ASSERT_EQ(tile.elementAt(expected / 2), element);
    }
  }
}

TEST(Layout, PaddingLeavesGaps) {
  Layout tile = Layout::parse("4x8 pad(8, 2)");
  EXPECT_EQ(tile.offsetOf(Coordinates{3, 7}), 37);
  EXPECT_EQ(tile.elementAt(37), (Coordinates{3, 7}));
  EXPECT_EQ(tile.elementAt(8), std::nullopt);
  EXPECT_EQ(tile.elementAt(40), std::nullopt);
  EXPECT_EQ(tile.footprint(), 40);
  EXPECT_EQ(tile.contiguousRun(1), 2);
}

TEST(Conversion, AgreesWithASearchThroughEveryPlace) {
  std::map<Conversion, int> seen;
  forRandomFragments([&](const Layout &from, auto &random) {
    for (int round = 0; round < 4; ++round) {
      LayoutParts shuffled = from.parts();
      std::shuffle(shuffled.registers.begin(), shuffled.registers.end(), random);
      Layout to = round ? randomFragment(from.shape(), random) : Layout(shuffled);

      std::set<std::pair<int64_t, Coordinates>> inWarps;
      for (Place place : placesOf(from))
        inWarps.emplace(place.warp, from.apply(place));
      std::vector<int64_t> sources = registerPermutation(from, to);
      bool renames = true, staysInWarp = true;
      for (Place place : placesOf(to)) {
        renames &= from.apply({sources[place.reg], place.lane, place.warp}) == to.apply(place);
        staysInWarp &= inWarps.contains({place.warp, to.apply(place)});
      }
      Conversion expected = renames       ? Conversion::Free
                            : staysInWarp ? Conversion::WithinSubgroup
                                          : Conversion::ThroughSharedMemory;
      EXPECT_EQ(classifyConversion(from, to), expected) << to.toString();
      ++seen[expected];
    }
  });
  EXPECT_THAT(seen, testing::AllOf(testing::SizeIs(3),
                                   testing::Each(testing::Pair(testing::_, testing::Gt(30)))));
}

} // namespace
} // namespace heddle
