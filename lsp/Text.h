// A document's text, and the three ways of naming a place in it: a byte offset; the library's line
// and byte column, from 1; and the protocol's line and UTF-16 or UTF-8 column, from 0.
#pragma once

#include "Library.h"

namespace lsp {

enum class Encoding : uint8_t { Utf16, Utf8 };

struct Place {
  int32_t line, column;
};

class Text {
public:
  Text(std::string contents, Encoding encoding);

  const std::string &bytes() const { return contents; }
  int lineCount() const { return starts.size(); }
  /// Counts from 0. Without its line end.
  std::string_view line(size_t index) const;

  void replace(size_t offset, size_t length, std::string_view replacement);

  /// A position past the end of its line, or of the text, is taken as that end.
  size_t offsetOf(const Json &position) const;
  Place placeOf(const Json &position) const;

  /// The protocol's column for one of the library's.
  int character(Place place) const;
  Json position(Place place) const;
  Json range(const heddle_range &range) const;
  Json positionAt(size_t offset) const;

  /// The bytes of a byte order mark, which the library does not count.
  size_t markSize() const { return contents.starts_with("\xEF\xBB\xBF") ? 3 : 0; }

private:
  size_t lineAt(size_t offset) const;
  int width(std::string_view part) const;

  std::string contents;
  Encoding encoding;
  std::vector<size_t> starts{0};
};

} // namespace lsp
