// The REPL's own small language: assignments, calls, launches, slices and arithmetic.
//
//   statement:  target {',' target} '=' expression  |  expression
//   expression: numbers and "strings"; names; 4x8xf32; [[1, 2], [3, 4]] : f32; (x, y)
//               f(a, seed=1); k<<<grid, block>>>(a); a[0, 2:-1, ::2]; -a; a + b; a * (b / 2); a @ b
#pragma once

#include "support/Library.h"

namespace repl {

struct Expression {
  enum class Kind : uint8_t {
    Number,
    String,
    Name,
    /// "4x8xf32" or "4x8".
    Type,
    /// `text` is its element type, if one is given.
    List,
    Tuple,
    /// `text` is the name. `launch` holds what is between <<< and >>>.
    Call,
    /// name=value, among arguments.
    Keyword,
    /// The array, then one operand an axis.
    Index,
    /// start:stop:step, where each may be Missing.
    Slice,
    Missing,
    /// `text` is the operator. There is one operand for a negation.
    Arithmetic,
  };

  Kind kind = Kind::Missing;
  std::string text;
  Range range;
  std::vector<Expression> operands;
  std::vector<Expression> launch;
};

struct Assignment {
  /// Empty if the value is to be printed.
  std::vector<Expression> targets;
  Expression value;
};

/// `start` is where the text begins, for the carets of errors.
Assignment parseStatement(std::string_view text, const Range &start);
/// Expressions with spaces or commas between them, as commands take them.
std::vector<Expression> parseExpressions(std::string_view text, const Range &start);

bool isName(std::string_view text);
/// With `_` for what a name cannot hold.
std::string toName(std::string text);

/// The place after `passed`, which begins at `start`.
Range placeAfter(Range start, std::string_view passed);

} // namespace repl
