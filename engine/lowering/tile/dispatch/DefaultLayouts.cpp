#include "lowering/tile/dispatch/DefaultLayouts.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace heddle::tile {
namespace {

int64_t elementsOf(const Shape &shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t(1), std::multiplies());
}

int64_t stepsOver(int64_t extent, int64_t step) { return (extent + step - 1) / step; }

} // namespace

Layout coalescedLayout(const Shape &shape, int64_t run, int64_t lanes, int64_t warps) {
  int rank = shape.size();
  int64_t elements = elementsOf(shape);
  run = std::gcd(run, shape.back());
  while (run > 1 && elements / run % (lanes * warps) != 0 && elements / run < 4 * lanes * warps)
    run /= 2;

  Layout layout(LayoutParts{.shape = Shape(rank, 1)});
  auto left = [&](int dim) { return shape[dim] / layout.shape()[dim]; };
  auto spread = [&](Axis axis, int dim, int64_t &count) {
    int64_t taken = std::gcd(count, left(dim));
    layout = layout.repeat(axis, dim, taken);
    count /= taken;
  };
  spread(Axis::Register, rank - 1, run);
  for (int dim = rank; dim--;)
    spread(Axis::Lane, dim, lanes);
  for (int dim = 0; dim < rank; ++dim)
    spread(Axis::Warp, dim, warps);
  for (int dim = rank; dim--;)
    layout = layout.repeat(Axis::Register, dim, left(dim));
  return layout.replicate(Axis::Lane, lanes).replicate(Axis::Warp, warps);
}

Layout coalescedOrPadded(const Shape &shape, int64_t run, int64_t lanes, int64_t warps) {
  Layout exact = coalescedLayout(shape, run, lanes, warps);
  run = std::gcd(run, shape.back());
  while (run > 1 && elementsOf(shape) / run <= lanes * warps / 2)
    run /= 2;
  // The share of padding that a split adds. Lanes accept a tenth to stay along the last axis.
  auto waste = [&](Axis axis, int dim, int64_t left, int64_t factor) {
    bool coalesces = axis == Axis::Lane && dim == std::ssize(shape) - 1;
    return double(stepsOver(left, factor) * factor) / double(left) - (coalesces ? 0.1 : 0);
  };
  return cheaperOf(exact, paddedLayout(shape, run, lanes, warps, waste));
}

Layout paddedLayout(const Shape &shape, int64_t run, int64_t lanes, int64_t warps,
                    const SplitCost &cost) {
  int rank = shape.size();
  Layout layout =
      Layout(LayoutParts{.shape = Shape(rank, 1)}).repeat(Axis::Register, rank - 1, run);
  for (auto [axis, count] : {std::pair(Axis::Lane, lanes), std::pair(Axis::Warp, warps)}) {
    Shape split(rank, 1);
    auto left = [&](int dim) { return stepsOver(shape[dim], layout.shape()[dim] * split[dim]); };
    for (int64_t factor = 2; factor <= count; ++factor)
      while (count % factor == 0) {
        int dim = std::ranges::min(std::views::iota(0, rank), {}, [&](int each) {
          return std::pair(left(each) == 1, cost(axis, each, left(each), factor));
        });
        if (left(dim) == 1)
          break;
        split[dim] *= factor;
        count /= factor;
      }
    for (int dim = rank; dim--;)
      layout = layout.repeat(axis, dim, split[dim]);
    layout = layout.replicate(axis, count);
  }
  for (int dim = rank; dim--;)
    layout = layout.repeat(Axis::Register, dim, stepsOver(shape[dim], layout.shape()[dim]));
  return layout;
}

Layout cheaperOf(const Layout &exact, const Layout &padded) {
  return 3 * padded.size(Axis::Register) < 2 * exact.size(Axis::Register) ? padded : exact;
}

Layout swizzledLayout(const Shape &shape, int elementBits) {
  bool isPlainType = elementBits >= 8 && 128 % elementBits == 0;
  if (shape.size() == 2 && shape[0] % 8 == 0 && isPlainType)
    for (int rowBytes : {128, 64, 32})
      if (int64_t width = rowBytes * 8 / elementBits; shape[1] % width == 0)
        return *Layout::rowMajor({shape[0], width})
                    .repeat(Axis::Offset, 1, shape[1] / width)
                    .with(Swizzle::ofWidth(rowBytes, elementBits));
  return Layout::rowMajor(shape);
}

} // namespace heddle::tile
