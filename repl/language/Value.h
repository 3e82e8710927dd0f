// What an expression can stand for.
#pragma once

#include "data/Array.h"

#include <variant>

namespace repl {

/// "4x8xf32". Either part may be empty, as in "4x8" and "f32".
struct ArrayType {
  Shape shape;
  std::string element;
};

using Value = std::variant<int64_t, double, std::string, ArrayType, Array>;

/// As the prompt shows it.
std::string formatValue(const Value &value);
/// For messages: "the number 3", "an array of 4xf32".
std::string describe(const Value &value);

/// Each of these throws, at `range`, if the value is of another kind.
int64_t asInteger(const Value &value, const Range &range);
double asNumber(const Value &value, const Range &range);
const std::string &asString(const Value &value, const Range &range);
const Array &asArray(const Value &value, const Range &range);

/// Sets one element to a number. An integer type refuses what it cannot hold.
void setElement(const Array &array, size_t number, const Value &value, const Range &range);
void fill(const Array &array, const Value &value, const Range &range);

} // namespace repl
