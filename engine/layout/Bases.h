// Layouts as Triton writes them: each bit of a place has a basis, and an element's coordinates are
// the XOR of the bases of the bits that are set.
//
//     register = [[0, 1]]   lane = [[0, 2], [1, 0], [2, 2]]
//
// Register 1 of lane 5 holds (0, 1) ^ (0, 2) ^ (2, 2) = (2, 1). A basis with one bit is a digit,
// and one with none a copy. The last one here has two, so it is a digit and then a flip:
//
//     4x4 register[2:d1] lane[2:d1*2, 4:d0] xor[d1*2:d0*2]
#pragma once

#include "layout/Layout.h"

namespace heddle {

/// For each Axis, from its lowest bit up.
using Bases = std::array<std::vector<Coordinates>, kAllAxes.size()>;

/// The extents are powers of two. Throws unless the bases other than zero reach each element in
/// exactly one way.
Layout layoutOfBases(const Shape &shape, const Bases &bases);

/// Nothing unless every digit counts to a power of two. Padding is left out.
std::optional<Bases> basesOf(const Layout &layout);

} // namespace heddle
