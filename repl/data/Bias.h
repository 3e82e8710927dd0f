// Errors that lean one way. In a narrow type, a product that lacks some of its terms may be within
// a rounding error in every element. But rounding errors cancel on average, and these do not.
#pragma once

#include "data/Scale.h"

namespace repl {

/// Tensor cores truncate. With 8-bit inputs that costs 0.18%, even when sums are promoted to f32.
constexpr double kAllowedBias = 0.0025;

struct Bias {
  /// The mean relative error.
  double mean = 0;
  /// Whether that counts away from zero, rather than upwards.
  bool isOutward = false;
  /// The row-major numbers of the elements that lean that way.
  std::vector<size_t> elements;
};

/// Looks at the whole array, and then at its tiles. Both arrays have one type, whose rounding costs
/// at most `roundoff`, relatively.
std::optional<Bias> findBias(const Array &got, const Array &wanted, const Scale &scale,
                             double roundoff);

} // namespace repl
