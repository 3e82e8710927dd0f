// Whether two arrays agree, and where they do not.
#pragma once

#include "data/Array.h"

namespace repl {

/// An element agrees if |got - wanted| <= absolute + relative * |wanted|.
struct Tolerance {
  double absolute = 0, relative = 0;
};

/// For the coarser of the two types; integers must be equal. The absolute part scales with the
/// typical size of `wanted`, because a long sum that cancels to near zero still carries the
/// rounding errors of its terms.
Tolerance defaultTolerance(const Array &got, const Array &wanted);

struct Comparison {
  /// Throws unless the shapes are equal. Two NaNs agree.
  Comparison(const Array &got, const Array &wanted, Tolerance tolerance);

  /// The row-major numbers of the elements that disagree.
  std::vector<size_t> wrong;
  double largestError = 0;
  size_t largestAt = 0;
  /// The Euclidean length of the difference, over that of `wanted`.
  double relativeError = 0;
  size_t sharedNans = 0;
};

/// Sorted numbers as "0-3, 8", or as "1-31 in steps of 2".
std::string describeNumbers(const std::set<int64_t> &numbers);

} // namespace repl
