// How large the terms are that an element of a result was probably summed from.
//
// A sum that cancels still carries the rounding errors of its terms, so a small element is judged
// by its neighbours. The scale is a factor for its row times one for its column:
//
//     wanted                                  scale
//     3    -2    0.001  ...  -1e9             2    2    2    ...  5e8
//     400   0    -900   ...  -1e9             600  600  600  ...  5e8
//
// Zeros, infinities and outliers have no say in it. Nor has a value that fills much of a row or
// column, as a mask does: nothing cancelled there, so its scale is half of itself.
#pragma once

#include "data/Array.h"

namespace repl {

/// An array as a matrix: its last axis longer than 1, by all the others. A vector is cut into rows.
struct Grid {
  explicit Grid(const Array &array);

  size_t rows = 0, columns = 1;
  bool isVector = true;
};

class Scale {
public:
  explicit Scale(const Array &array);

  /// For the element of that row-major number and value.
  double at(size_t number, double value) const;
  /// Of the array as a whole.
  double typical() const { return overall; }

private:
  Grid grid;
  double overall = 0;
  std::vector<double> rowFactors, columnFactors;
  std::vector<bool> isFill;
};

} // namespace repl
