#include "source/text/Encoding.h"

#include "strings/Decode.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"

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
  auto [text, problem] = decodeText(bytes);
  if (problem)
    throw Error(Code::Encoding, problem, whole);
  return std::move(text);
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
