// Between byte offsets and lines and columns.
#pragma once

#include "support/Diagnostic.h"

namespace heddle {

/// Bytes [begin, end) of some text.
struct Span {
  uint32_t begin = 0, end = 0;
  auto operator<=>(const Span &) const = default;
};

class Lines {
public:
  /// Borrows the text.
  explicit Lines(std::string_view text = {});

  int count() const { return starts.size(); }
  /// Without its line end.
  std::string_view line(int number) const;
  Position positionOf(uint32_t offset) const;
  /// A place past the end of its line, or of the text, is taken as that end.
  uint32_t offsetOf(Position position) const;

  /// MLIR reports where a thing starts. Makes such a range cover the name or type that starts
  /// there.
  void widen(SourceRange &range) const;

private:
  std::string_view text;
  std::vector<uint32_t> starts;
};

} // namespace heddle
