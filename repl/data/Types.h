// What the name of an element type says, and which type holds two others.
#pragma once

#include <string>

namespace repl {

/// i1 counts as unsigned.
bool isIntegerType(const std::string &type);
bool isSignedType(const std::string &type);
int widthOf(const std::string &type);

/// NumPy's result type: the narrowest that holds every value of both, and f64 if none does. A float
/// type that NumPy lacks is kept only beside itself, or integers that it holds.
std::string commonType(const std::string &left, const std::string &right);

} // namespace repl
