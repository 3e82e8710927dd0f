#include "lowering/tile/dispatch/DefaultLayouts.h"

#include <numeric>

namespace heddle::tile {

Layout coalescedLayout(const Shape &shape, int64_t run, int64_t lanes, int64_t warps) {
  int rank = shape.size();
  int64_t elements = std::reduce(shape.begin(), shape.end(), int64_t(1), std::multiplies());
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
