#include "source/text/Encoding.h"

#include "support/Diagnostic.h"
#include "support/Text.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace std::string_view_literals;

namespace heddle {
namespace {

struct Lookalike {
  std::string_view character;
  const char *name, *ascii;
};

constexpr Lookalike kLookalikes[] = {{"\x1B", "a terminal's colour code", nullptr},
                                     {"\u00A0", "a non-breaking space", " "},
                                     {"\u2009", "a thin space", " "},
                                     {"\u202F", "a non-breaking space", " "},
                                     {"\u3000", "a wide space", " "},
                                     {"\u200B", "a zero-width space", ""},
                                     {"\uFEFF", "a byte order mark", ""},
                                     {"\u201C", "a curly quote", "\""},
                                     {"\u201D", "a curly quote", "\""},
                                     {"\u2013", "a dash", "-"},
                                     {"\u2014", "a dash", "-"},
                                     {"\u2212", "a minus sign", "-"},
                                     {"\u2192", "an arrow", "->"},
                                     {"\u00D7", "a multiplication sign", "x"},
                                     {"\uFF0C", "a wide comma", ","},
                                     {"\uFF1A", "a wide colon", ":"}};

const Lookalike *findLookalike(std::string_view text) {
  for (const Lookalike &entry : kLookalikes)
    if (text.starts_with(entry.character))
      return &entry;
  return nullptr;
}

std::optional<std::string> fromUtf16(std::string_view bytes, bool bigEndian) {
  std::vector<llvm::UTF16> units(bytes.size() / 2);
  for (size_t i = 0; i < units.size(); ++i)
    units[i] = uint8_t(bytes[2 * i + !bigEndian]) << 8 | uint8_t(bytes[2 * i + bigEndian]);
  std::string text;
  if (bytes.size() % 2 || !llvm::convertUTF16ToUTF8String(units, text))
    return std::nullopt;
  return text;
}

} // namespace

bool isBytecode(std::string_view bytes) { return bytes.starts_with("ML\xEFR"); }

std::string decodeSource(std::string_view bytes, std::string_view file) {
  SourceRange whole{std::string(file)};
  if (bytes.size() > kSourceSizeLimit)
    throw Error(Code::InputLimit,
                concat("the text has ", bytes.size(), " bytes; the limit is ",
                       kSourceSizeLimit >> 20, " MiB"),
                whole);
  if (isBytecode(bytes))
    return std::string(bytes);
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv))
    throw Error(Code::Encoding, "the file is UTF-32; save it as UTF-8", whole);
  // Unmarked UTF-16 shows in the zero halves of its first two characters.
  auto zeroHalves = [&](int half) {
    return bytes.size() >= 4 && !bytes[half] && !bytes[half + 2] && bytes[!half];
  };
  bool isBigEndian = bytes.starts_with("\xFE\xFF") || zeroHalves(0);
  std::string text;
  if (!isBigEndian && !bytes.starts_with("\xFF\xFE") && !zeroHalves(1))
    text = bytes.substr(bytes.starts_with("\uFEFF") ? 3 : 0);
  else if (std::optional<std::string> converted = fromUtf16(bytes, isBigEndian))
    text = std::move(*converted);
  else
    throw Error(Code::Encoding, "the file starts like UTF-16, but is not valid UTF-16", whole);
  for (size_t i = text.find('\r'); i != std::string::npos; i = text.find('\r', i + 1))
    if (text[i + 1] != '\n')
      text[i] = '\n';
  return text;
}

std::string describeCharacter(std::string_view text) {
  auto *cursor = reinterpret_cast<const llvm::UTF8 *>(text.data());
  llvm::UTF32 point = 0;
  if (llvm::convertUTF8Sequence(&cursor, cursor + text.size(), &point, llvm::strictConversion))
    return llvm::formatv("the byte {0:X2}, which is not UTF-8", unsigned(uint8_t(text[0])));
  const Lookalike *known = findLookalike(text);
  std::string number = llvm::formatv("U+{0:X-4}", point);
  return known ? concat(known->name, " (", number, ")") : "the character " + number;
}

const char *asciiLookalike(std::string_view text) {
  const Lookalike *known = findLookalike(text);
  return known ? known->ascii : nullptr;
}

} // namespace heddle
