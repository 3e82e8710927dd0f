// What changed between two texts, line by line.
#pragma once

#include <string>
#include <string_view>

namespace repl {

struct Diff {
  Diff(std::string_view before, std::string_view after);

  /// "+3 -1 lines", or "no change".
  std::string summary() const;

  /// In the unified format, coloured on a terminal.
  std::string text;
  int added = 0, removed = 0;
};

} // namespace repl
