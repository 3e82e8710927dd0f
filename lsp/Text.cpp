#include "Text.h"

namespace lsp {
namespace {

/// The UTF-16 units of the character that starts with this byte; 0 if it starts none.
int unitsOf(uint8_t byte) { return byte >= 0xF0 ? 2 : (byte & 0xC0) != 0x80; }

} // namespace

Text::Text(std::string initial, Encoding encoding) : encoding(encoding) { replace(0, 0, initial); }

std::string_view Text::line(size_t index) const {
  size_t end = index + 1 < starts.size() ? starts[index + 1] : contents.size();
  std::string_view text = std::string_view(contents).substr(starts[index], end - starts[index]);
  text.remove_suffix(text.ends_with('\n'));
  text.remove_suffix(text.ends_with('\r'));
  return text;
}

size_t Text::lineAt(size_t offset) const {
  return std::ranges::upper_bound(starts, offset) - starts.begin() - 1;
}

void Text::replace(size_t offset, size_t length, std::string_view replacement) {
  // The byte before the edit is looked at again, since it may be the CR of a new or parted CRLF.
  size_t from = offset ? offset - 1 : 0;
  auto kept =
      starts.erase(starts.begin() + lineAt(from) + 1, starts.begin() + lineAt(offset + length) + 1);
  for (auto later = kept; later != starts.end(); ++later)
    *later += replacement.size() - length;
  contents.replace(offset, length, replacement);
  std::vector<size_t> added;
  for (size_t i = from; i < offset + replacement.size(); ++i)
    if (contents[i] == '\n' || (contents[i] == '\r' && contents[i + 1] != '\n'))
      added.push_back(i + 1);
  starts.insert(kept, added.begin(), added.end());
}

size_t Text::offsetOf(const Json &position) const {
  // Any JSON number fits a double.
  double index = position.at("line"), left = position.at("character");
  if (index < 0 || left < 0)
    throw RequestError{ErrorCode::InvalidParams, "a position is negative"};
  if (index >= lineCount())
    return contents.size();
  std::string_view text = line(index);
  size_t column = 0;
  for (; column < text.size() && (left > 0 || unitsOf(text[column]) == 0); ++column)
    left -= encoding == Encoding::Utf8 ? 1 : unitsOf(text[column]);
  return starts[index] + column;
}

Place Text::placeOf(const Json &position) const {
  size_t offset = std::max(offsetOf(position), markSize()), index = lineAt(offset);
  return {int32_t(index + 1), int32_t(offset - (index ? starts[index] : markSize()) + 1)};
}

int Text::width(std::string_view part) const {
  if (encoding == Encoding::Utf8)
    return part.size();
  int units = 0;
  for (char byte : part)
    units += unitsOf(byte);
  return units;
}

int Text::character(Place place) const {
  if (place.line < 1 || place.line > lineCount())
    return 0;
  size_t bytes = std::max(place.column, 1) - 1 + (place.line == 1 ? markSize() : 0);
  return width(line(place.line - 1).substr(0, bytes));
}

Json Text::position(Place place) const {
  Json result;
  result["line"] = std::clamp(place.line, 1, lineCount()) - 1;
  result["character"] = character(place);
  return result;
}

Json Text::range(const heddle_range &range) const {
  Json result;
  result["start"] = position({range.line, range.column});
  result["end"] = position({range.end_line, range.end_column});
  return result;
}

Json Text::positionAt(size_t offset) const {
  size_t index = lineAt(offset);
  return {{"line", index}, {"character", width(line(index).substr(0, offset - starts[index]))}};
}

} // namespace lsp
