// Slices and arithmetic, with NumPy's meaning.
#pragma once

#include "language/Value.h"

namespace repl {

struct Subscript {
  Range range;
  /// Otherwise `start` picks one index, and the axis goes.
  bool isSlice = false;
  std::optional<int64_t> start, stop;
  int64_t step = 1;
};

View viewOf(const Array &array, std::span<const Subscript> subscripts);
/// A copy of the elements; a number if no axis is left.
Value extract(const Array &array, const View &view);
/// Writes a number, or an array of the view's shape.
void insert(const Array &array, const View &view, const Value &value, const Range &range);

/// One of + - * /, element by element. The result has the type of the first array of reals, if any.
Value calculate(char operation, const Value &left, const Value &right, const Range &range);
/// Summed in f64. The result is i64 for integers, f64 if an operand is, and otherwise f32.
Array multiplyMatrices(const Array &left, const Array &right, const Range &range);

} // namespace repl
