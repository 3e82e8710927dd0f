// Whether two arrays agree, and where they do not.
#pragma once

#include "data/Bias.h"

namespace repl {

/// |got - wanted|. A NaN or an infinity is at 0 from its like, and infinitely far from all else.
double distance(double got, double wanted);

/// An element agrees if |got - wanted| <= absolute + relative * |wanted|.
struct Tolerance {
  bool covers(double error, double wanted) const;

  double absolute = 0, relative = 0;
};

struct Comparison {
  /// Throws unless the shapes are equal. Without a tolerance, it takes one that suits the coarser
  /// type, whose absolute part follows each element's Scale, and it also looks for a Bias.
  Comparison(const Array &got, const Array &wanted, std::optional<Tolerance> given);

  /// That of a typical element.
  Tolerance tolerance;
  /// Set if this alone makes the elements disagree.
  std::optional<Bias> bias;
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
