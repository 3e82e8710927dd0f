#include "layout/Bases.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <algorithm>
#include <bit>

namespace heddle {

// Gaussian elimination. Each basis in turn takes one of its bits that no earlier one has, and
// flips clear its other bits. A layout does those flips backwards.
Layout layoutOfBases(const Shape &shape, const Bases &bases) {
  LayoutParts parts{.shape = shape};
  Coordinates taken(shape.size());
  for (Axis axis : kAllAxes)
    for (Coordinates basis : bases[size_t(axis)]) {
      if (!std::ranges::equal(basis, shape,
                              [](int64_t at, int64_t n) { return at >= 0 && at < n; }))
        throw Error(Code::InvalidIr, concat("the basis [", join(basis, ", "),
                                            "] is no element of a ", join(shape, "x"), " tensor"));
      for (auto flip = parts.flips.rbegin(); flip != parts.flips.rend(); ++flip)
        (*flip)(basis);

      // The slowest dimension is preferred, since swizzles change the fastest by the others.
      int dim = 0;
      while (dim < std::ssize(shape) && !(basis[dim] & ~taken[dim]))
        ++dim;
      if (dim == std::ssize(shape)) {
        if (basis != Coordinates(shape.size()))
          throw Error(Code::Unsupported, "one of its bases is an XOR of others");
        parts.digits(axis).push_back(Digit::copies(2));
        continue;
      }
      auto pivot = int64_t(std::bit_floor(uint64_t(basis[dim] & ~taken[dim])));
      parts.digits(axis).push_back({2, dim, pivot});
      taken[dim] |= pivot;
      basis[dim] ^= pivot;
      for (int other = 0; other < std::ssize(shape); ++other)
        for (int64_t rest = basis[other]; rest; rest &= rest - 1)
          parts.flips.insert(parts.flips.begin(), {other, rest & -rest, dim, pivot});
    }
  for (size_t dim = 0; dim < shape.size(); ++dim)
    if (taken[dim] != shape[dim] - 1)
      throw Error(Code::InvalidIr, concat("its bases do not reach every element of a ",
                                          join(shape, "x"), " tensor"));
  return Layout(parts);
}

std::optional<Bases> basesOf(const Layout &layout) {
  Layout unpadded = *layout.with(layout.swizzle());
  Bases bases;
  for (Axis axis : kAllAxes) {
    if (!std::has_single_bit(uint64_t(layout.size(axis))))
      return std::nullopt;
    for (int64_t bit = 1; bit < layout.size(axis); bit *= 2)
      bases[size_t(axis)].push_back(
          axis == Axis::Offset
              ? *unpadded.elementAt(bit)
              : layout.apply({axis == Axis::Register ? bit : 0, axis == Axis::Lane ? bit : 0,
                              axis == Axis::Warp ? bit : 0}));
  }
  return bases;
}

} // namespace heddle
