// Numbers and arrays as text.
#pragma once

#include "data/Array.h"

namespace repl {

/// The shortest text that reads back as this float or double, such as "0.1" or "2.0".
std::string formatReal(double value);

/// As NumPy would: nested brackets, aligned columns, and only the edges of a large array.
std::string formatArray(const Array &array);

} // namespace repl
