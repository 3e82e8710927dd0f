#include "strings/Decode.h"

#include <cstdint>

using namespace std::string_view_literals;

namespace heddle {
namespace {

/// Unmarked UTF-16 shows in the zero halves of its first two characters.
bool hasZeroHalves(std::string_view bytes, size_t half) {
  return bytes.size() >= 4 && !bytes[half] && !bytes[half + 2] && bytes[1 - half];
}

void appendUtf8(std::string &text, uint32_t point) {
  int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  text += char(following ? 0xFF80 >> following | point >> 6 * following : point);
  while (following--)
    text += char(0x80 | (point >> 6 * following & 0x3F));
}

/// False if it stopped at something that is no character.
bool appendUtf16(std::string &text, std::string_view bytes, bool isBigEndian) {
  auto takeUnit = [&] {
    uint32_t unit = uint8_t(bytes[!isBigEndian]) << 8 | uint8_t(bytes[isBigEndian]);
    bytes.remove_prefix(2);
    return unit;
  };
  while (bytes.size() >= 2) {
    uint32_t point = takeUnit();
    if (point >= 0xD800 && point < 0xE000) {
      uint32_t low = point < 0xDC00 && bytes.size() >= 2 ? takeUnit() : 0;
      if (low < 0xDC00 || low >= 0xE000)
        return false;
      point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
    }
    appendUtf8(text, point);
  }
  return bytes.empty();
}

} // namespace

Decoded decodeText(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv))
    return {"", "the file is UTF-32; save it as UTF-8"};
  Decoded decoded;
  std::string &text = decoded.text;
  bool isBigEndian = bytes.starts_with("\xFE\xFF") || hasZeroHalves(bytes, 0);
  if (!isBigEndian && !bytes.starts_with("\xFF\xFE") && !hasZeroHalves(bytes, 1))
    text = bytes;
  else if (!appendUtf16(text, bytes, isBigEndian))
    decoded.problem = "the file starts like UTF-16, but is not valid UTF-16";
  if (std::string_view mark = "\uFEFF"; text.starts_with(mark))
    text.erase(0, mark.size());
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n')
      text[at] = '\n';
  return decoded;
}

bool startsWide(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
         bytes.substr(0, 2).find('\0') != std::string_view::npos;
}

} // namespace heddle
