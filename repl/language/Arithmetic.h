// + - * / and @, with NumPy's types. Reals are computed in f64 and then rounded; integers are exact
// and wrap around.
#pragma once

#include "language/Value.h"

namespace repl {

/// How the type of a result is chosen.
enum class Promotion : uint8_t {
  NumPy,
  /// For the arrays of a session that release 0.1 saved as the statements that made them. The type
  /// is that of the first array of reals, else f32 or the first array's, and integers saturate.
  Release01,
};

/// One of + - * /, element by element. A number takes the array's type, if that is of its kind.
Value calculate(char operation, const Value &left, const Value &right, Promotion promotion);
Value negate(const Value &value, Promotion promotion);
Array magnitudes(const Array &array, Promotion promotion);
/// A reference for kernels, so the result is at least as wide as an accumulator: f32, or 64 bits.
Array multiplyMatrices(const Array &left, const Array &right, Promotion promotion);

} // namespace repl
