// Which brace closes which, also while one of them has not been typed yet.
//
// Text whose braces balance is taken at its word. Otherwise indentation decides where one is
// missing or too many, so that the damage ends where the user can see that it ends:
//
//     func.func @f() {
//       scf.if %c {        <- unclosed, since the next line is no deeper than this one
//       return
//     }                    <- still closes @f, and the functions below are untouched
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace heddle {

struct BracePair {
  uint32_t open = 0;
  /// The offset of the `}`, or of the first token that is outside an unclosed pair.
  uint32_t close = 0;
  bool closed = false;
};

struct Braces {
  /// In the order of their opening.
  std::vector<BracePair> pairs;
  /// Each `}` that closes nothing, in order.
  std::vector<uint32_t> strays;
};

Braces matchBraces(std::string_view text);

/// Whether the op of this name holds functions, which can be parsed one by one.
bool isContainerName(std::string_view name);

} // namespace heddle
