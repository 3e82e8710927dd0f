// MLIR's tokens, for any dialect and any text, however broken.
#pragma once

#include <cstdint>
#include <string_view>

namespace heddle {

enum class TokenKind : uint8_t {
  End,
  Word,      ///< arith.addi, f32, to
  Number,    ///< 12, 0x1F, 1.5e3
  String,    ///< Ends with its line if the closing quote is missing.
  Value,     ///< %sum
  Block,     ///< ^loop
  Symbol,    ///< @main, @"any name"
  Attribute, ///< #map, #gpu.address_space
  Type,      ///< !matrix, !gpu.async.token
  Result,    ///< The #1 of %pair#1.
  Arrow,     ///< ->
  Mark,      ///< Any other character of ASCII.
  Foreign,   ///< A character beyond it.
};

struct Token {
  TokenKind kind = TokenKind::End;
  /// The character of a Mark, else 0.
  char mark = 0;
  bool startsLine = false;
  uint32_t begin = 0, end = 0;

  bool is(char c) const { return mark == c; }
  bool is(TokenKind wanted) const { return kind == wanted; }
  bool isAnyOf(std::string_view marks) const {
    return mark && marks.find(mark) != std::string_view::npos;
  }
};

/// Skipped like a space, so that pasted text keeps its shape. MLIR's own lexer rejects it.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

/// Skips white space and comments. Copy one to look ahead.
class Lexer {
public:
  explicit Lexer(std::string_view text, uint32_t start = 0)
      : text(text), position(start), atLineStart(start == 0 || text[start - 1] == '\n') {}

  Token next();
  std::string_view spelling(const Token &token) const {
    return text.substr(token.begin, token.end - token.begin);
  }

private:
  char peek(uint32_t ahead = 0) const {
    return position + ahead < text.size() ? text[position + ahead] : 0;
  }
  void skipSpace();
  void skipWhile(uint8_t characterClass);
  void skipNumber();

  std::string_view text;
  uint32_t position;
  bool atLineStart;
  uint32_t endOfValue = UINT32_MAX;
};

/// The offset just past the string whose opening quote is at `quote`.
uint32_t endOfString(std::string_view text, uint32_t quote);

/// The width of the white space that starts the line holding `offset`.
int indentAt(std::string_view text, uint32_t offset);

/// The name in a String or Symbol token, without the `@` and the quotes.
std::string_view unquoted(std::string_view spelling);

} // namespace heddle
