// Slices, with NumPy's meaning.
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

} // namespace repl
