// An array as a picture. Its last axis runs across, and all the others down.
#pragma once

#include "data/Array.h"

namespace repl {

/// Where a cell stands for several elements, it shows the one furthest from zero, so that a single
/// wrong element or NaN is never averaged away.
std::string drawInTerminal(const Array &array, int mostRows, int mostColumns);

/// The bytes of a PNG file.
std::string drawAsPng(const Array &array);

} // namespace repl
