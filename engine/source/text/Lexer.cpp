#include "source/text/Lexer.h"

#include <array>
#include <cstddef>

namespace heddle {
namespace {

enum : uint8_t { Digit = 1, Hex = 2, Letter = 4, InWord = 8, InName = 16, Continuation = 32 };

constexpr auto kClasses = [] {
  std::array<uint8_t, 256> classes{};
  for (int c = '0'; c <= '9'; ++c)
    classes[c] = Digit | Hex | InWord | InName;
  for (int c = 'a'; c <= 'z'; ++c)
    classes[c] = classes[c - 'a' + 'A'] = Letter | InWord | InName | (c <= 'f' ? Hex : 0);
  classes['_'] = Letter | InWord | InName;
  classes['$'] = classes['.'] = InWord | InName;
  classes['-'] = InName;
  for (int c = 0x80; c < 0xC0; ++c)
    classes[c] = Continuation;
  return classes;
}();

bool has(char c, uint8_t characterClass) { return kClasses[uint8_t(c)] & characterClass; }

TokenKind kindOfSigil(char c) {
  return c == '%'   ? TokenKind::Value
         : c == '^' ? TokenKind::Block
         : c == '#' ? TokenKind::Attribute
                    : TokenKind::Type;
}

} // namespace

void Lexer::skipWhile(uint8_t characterClass) {
  while (position < text.size() && has(text[position], characterClass))
    ++position;
}

void Lexer::skipSpace() {
  while (position < text.size()) {
    char c = text[position];
    if (c == ' ' || c == '\t' || c == '\r' || c == 0 || c == '\n') {
      atLineStart |= c == '\n';
      ++position;
    } else if (c == '/' && peek(1) == '/') {
      size_t end = text.find('\n', position);
      position = end == std::string_view::npos ? text.size() : end;
    } else if (c == kNoBreakSpace[0] && peek(1) == kNoBreakSpace[1]) {
      position += 2;
    } else {
      return;
    }
  }
}

void Lexer::skipNumber() {
  if (peek() == '0' && peek(1) == 'x' && has(peek(2), Hex)) {
    position += 2;
    return skipWhile(Hex);
  }
  skipWhile(Digit);
  if (peek() != '.')
    return;
  ++position;
  skipWhile(Digit);
  uint32_t sign = peek(1) == '-' || peek(1) == '+';
  if ((peek() == 'e' || peek() == 'E') && has(peek(1 + sign), Digit)) {
    position += 1 + sign;
    skipWhile(Digit);
  }
}

Token Lexer::next() {
  skipSpace();
  Token token{TokenKind::End, 0, atLineStart, position, position};
  if (position >= text.size())
    return token;
  atLineStart = false;

  char c = text[position];
  if (has(c, Letter)) {
    token.kind = TokenKind::Word;
    skipWhile(InWord);
  } else if (has(c, Digit)) {
    token.kind = TokenKind::Number;
    skipNumber();
  } else if (c == '%' || c == '^' || c == '#' || c == '!') {
    token.kind = c == '#' && position == endOfValue ? TokenKind::Result : kindOfSigil(c);
    ++position;
    skipWhile(has(peek(), Digit) ? Digit : InName);
    if (c == '%')
      endOfValue = position;
  } else if (c == '@') {
    token.kind = TokenKind::Symbol;
    ++position;
    if (peek() == '"')
      position = endOfString(text, position);
    else
      skipWhile(InWord);
  } else if (c == '"') {
    token.kind = TokenKind::String;
    position = endOfString(text, position);
  } else if (c == '-' && peek(1) == '>') {
    token.kind = TokenKind::Arrow;
    position += 2;
  } else if (uint8_t(c) < ' ' || uint8_t(c) > '~') {
    token.kind = TokenKind::Foreign;
    ++position;
    skipWhile(Continuation);
  } else {
    token.kind = TokenKind::Mark;
    token.mark = c;
    ++position;
  }
  token.end = position;
  return token;
}

uint32_t endOfString(std::string_view text, uint32_t quote) {
  for (uint32_t i = quote + 1; i < text.size(); ++i) {
    if (text[i] == '"')
      return i + 1;
    if (text[i] == '\n' || text[i] == '\r')
      return i;
    if (text[i] == '\\' && i + 1 < text.size() && (text[i + 1] == '"' || text[i + 1] == '\\'))
      ++i;
  }
  return text.size();
}

int indentAt(std::string_view text, uint32_t offset) {
  size_t start = offset ? text.rfind('\n', offset - 1) + 1 : 0;
  int width = 0;
  for (size_t i = start; i < text.size(); ++i) {
    if (text[i] == '\t')
      width += 8 - width % 8;
    else if (text[i] == ' ')
      ++width;
    else if (text.substr(i).starts_with(kNoBreakSpace))
      ++width, ++i;
    else
      break;
  }
  return width;
}

std::string_view unquoted(std::string_view spelling) {
  if (spelling.starts_with('@'))
    spelling.remove_prefix(1);
  if (spelling.starts_with('"'))
    spelling.remove_prefix(1);
  if (spelling.ends_with('"'))
    spelling.remove_suffix(1);
  return spelling;
}

} // namespace heddle
