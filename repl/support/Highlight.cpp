#include "support/Highlight.h"

#include "support/Terminal.h"

namespace repl {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isInWord(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '.' || c == '$';
}

size_t tokenLength(std::string_view code) {
  if (code.starts_with("//") || code.starts_with("; "))
    return std::min(code.find('\n'), code.size());
  size_t end = 1;
  if (code[0] == '"') {
    for (; end < code.size() && code[end] != '"' && code[end] != '\n'; ++end)
      end += code[end] == '\\';
    return std::min(end + 1, code.size());
  }
  if (isInWord(code[0]) || std::string_view("%@#!^").find(code[0]) != std::string_view::npos)
    while (end < code.size() && isInWord(code[end]))
      ++end;
  return end;
}

bool isType(std::string_view word) {
  std::string_view letters = word.substr(0, word.find_first_of("0123456789"));
  if (letters.size() < word.size())
    return letters == "i" || letters == "ui" || letters == "f" || letters == "bf" ||
           letters == "tf" ||
           (isDigit(word[0]) && word.find('x', 1) != std::string_view::npos &&
            !word.starts_with("0x"));
  return word == "index" || word == "memref" || word == "tensor" || word == "vector";
}

std::optional<Style> styleOf(std::string_view token) {
  if (token.starts_with("//") || token.starts_with("; "))
    return Style::Dim;
  if (token[0] == '"')
    return Style::Green;
  if (token[0] == '@' || token[0] == '^')
    return Style::Yellow;
  if (token[0] == '!' || token[0] == '#' || isType(token))
    return Style::Cyan;
  if (isDigit(token[0]))
    return Style::Magenta;
  if (token[0] != '%' && (token.find('.') != std::string_view::npos || token == "module" ||
                          token == "return" || token == "call"))
    return Style::Blue;
  return std::nullopt;
}

} // namespace

std::string highlight(std::string_view code) {
  if (!hasColour())
    return std::string(code);
  std::string text;
  while (!code.empty()) {
    std::string_view token = code.substr(0, tokenLength(code));
    code.remove_prefix(token.size());
    std::optional<Style> style = styleOf(token);
    text += style ? styled(*style, token) : token;
  }
  return text;
}

} // namespace repl
