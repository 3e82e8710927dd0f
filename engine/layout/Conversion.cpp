#include "layout/Conversion.h"

#include <algorithm>

#include <algorithm>
#include <iterator>

namespace heddle {
namespace {

/// Whether `warp` holds elements at `coordinate` along `dim`.
bool reaches(const Layout &layout, int64_t warp, int dim, int64_t coordinate) {
  for (const Digit &digit : layout.digits(Axis::Warp)) {
    if (digit.dim == dim && coordinate / digit.stride % digit.extent != warp % digit.extent)
      return false;
    warp /= digit.extent;
  }
  return true;
}

/// What a warp holds is a product of one set a dimension, so each can be compared alone.
bool staysInWarps(const Layout &from, const Layout &to) {
  if (from.digits(Axis::Warp) == to.digits(Axis::Warp))
    return true;
  for (int64_t warp = 0; warp < to.size(Axis::Warp); ++warp)
    for (int dim = 0; dim < to.rank(); ++dim)
      for (int64_t coordinate = 0; coordinate < to.shape()[dim]; ++coordinate)
        if (reaches(to, warp, dim, coordinate) && !reaches(from, warp, dim, coordinate))
          return false;
  return true;
}

/// Flips tie the dimensions together, so each place has to be looked at.
Conversion classifyPlaces(const Layout &from, const Layout &to) {
  Conversion worst = Conversion::Free;
  for (int64_t reg = 0; reg < to.size(Axis::Register); ++reg)
    for (int64_t warp = 0; warp < to.size(Axis::Warp); ++warp)
      for (int64_t lane = 0; lane < to.size(Axis::Lane); ++lane) {
        std::vector<Place> owners = from.owners(to.apply({reg, lane, warp}));
        if (!std::ranges::count(owners, warp, &Place::warp))
          return Conversion::ThroughSharedMemory;
        if (!std::ranges::count(owners, Place{from.owner(to.apply({reg})).reg, lane, warp}))
          worst = Conversion::WithinSubgroup;
      }
  return worst;
}

} // namespace

Conversion classifyConversion(const Layout &from, const Layout &to) {
  if (from.shape() == to.shape() && (from.hasFlips() || to.hasFlips()))
    return classifyPlaces(from, to);
  if (from.shape() != to.shape() || from.size(Axis::Warp) < to.size(Axis::Warp) ||
      !staysInWarps(from, to))
    return Conversion::ThroughSharedMemory;
  bool sameThreads = from.digits(Axis::Lane) == to.digits(Axis::Lane) &&
                     from.digits(Axis::Warp) == to.digits(Axis::Warp);
  return sameThreads ? Conversion::Free : Conversion::WithinSubgroup;
}

std::vector<int64_t> registerPermutation(const Layout &from, const Layout &to) {
  std::vector<int64_t> sources(to.size(Axis::Register));
  for (int64_t reg = 0; reg < std::ssize(sources); ++reg)
    sources[reg] = from.owner(to.apply({.reg = reg})).reg;
  return sources;
}

} // namespace heddle
