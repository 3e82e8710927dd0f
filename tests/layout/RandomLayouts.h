// Seeded random layouts, and the slow, plain way to look at one.
#pragma once

#include "layout/Layout.h"

#include <algorithm>
#include <random>

namespace heddle {

inline void PrintTo(const Layout &layout, std::ostream *out) { *out << layout.toString(); }

/// The digits of a shape, cut into prime factors.
inline Digits primeDigits(const Shape &shape, std::mt19937 &random) {
  Digits digits;
  for (int dim = 0; dim < int(shape.size()); ++dim) {
    std::vector<int64_t> factors;
    for (int64_t rest = shape[dim], factor = 2; rest > 1; ++factor)
      for (; rest % factor == 0; rest /= factor)
        factors.push_back(factor);
    std::shuffle(factors.begin(), factors.end(), random);
    int64_t stride = 1;
    for (int64_t factor : factors) {
      digits.push_back({factor, dim, stride});
      stride *= factor;
    }
  }
  std::shuffle(digits.begin(), digits.end(), random);
  return digits;
}

inline Shape randomShape(std::mt19937 &random) {
  constexpr int64_t kExtents[] = {1, 2, 3, 4, 6, 8};
  Shape shape(1 + random() % 3);
  for (int64_t &extent : shape)
    extent = kExtents[random() % std::size(kExtents)];
  return shape;
}

/// On 4 lanes and 2 warps, with copies where the shape has too few twos.
inline LayoutParts randomFragmentParts(const Shape &shape, std::mt19937 &random) {
  LayoutParts parts{.shape = shape, .registers = primeDigits(shape, random)};
  for (Axis axis : {Axis::Lane, Axis::Warp, Axis::Lane}) {
    auto two = std::ranges::find(parts.registers, 2, &Digit::extent);
    if (two == parts.registers.end() || random() % 5 == 0) {
      parts.digits(axis).push_back(Digit::copies(2));
    } else {
      parts.digits(axis).push_back(*two);
      parts.registers.erase(two);
    }
  }
  return parts;
}

inline Layout randomFragment(const Shape &shape, std::mt19937 &random) {
  return Layout(randomFragmentParts(shape, random));
}

inline std::vector<Place> placesOf(const Layout &layout) {
  std::vector<Place> places;
  for (int64_t warp = 0; warp < layout.size(Axis::Warp); ++warp)
    for (int64_t lane = 0; lane < layout.size(Axis::Lane); ++lane)
      for (int64_t reg = 0; reg < layout.size(Axis::Register); ++reg)
        places.push_back({reg, lane, warp});
  return places;
}

} // namespace heddle
