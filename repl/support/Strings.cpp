#include "support/Strings.h"

#include <charconv>
#include <cstdarg>
#include <cstring>

namespace repl {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

template <typename Number>
std::optional<Number> parseWhole(std::string_view text) {
  if (text.starts_with('+'))
    text.remove_prefix(1);
  Number number{};
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return number;
}

} // namespace

std::string formatted(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = nullptr;
  int size = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (size < 0)
    throw std::bad_alloc();
  std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return text;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::vector<std::string_view> splitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    lines.push_back(line.substr(0, line.size() - line.ends_with('\r')));
  }
  return lines;
}

std::string takeWord(std::string_view &text) {
  text = trim(text);
  std::string word;
  char quote = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    char c = text[0];
    if (!quote && kSpaces.find(c) != std::string_view::npos)
      break;
    if (quote ? c == quote : word.empty() && (c == '"' || c == '\''))
      quote = quote ? '\0' : c;
    else
      word += c;
  }
  text = trim(text);
  return word;
}

std::string shellQuoted(std::string_view word) {
  auto isPlain = [](unsigned char c) {
    return std::isalnum(c) || (c && std::strchr("-_./=:,+@", c));
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain))
    return std::string(word);
  std::string quoted = "'";
  for (char c : word)
    quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::optional<double> toNumber(std::string_view text) { return parseWhole<double>(text); }

std::optional<int64_t> toInteger(std::string_view text) { return parseWhole<int64_t>(text); }

size_t displayWidth(std::string_view text) {
  size_t width = 0;
  bool inCode = false;
  for (char c : text) {
    inCode |= c == '\033';
    width += !inCode && (c & 0xC0) != 0x80;
    inCode &= c != 'm';
  }
  return width;
}

std::string padded(std::string_view text, size_t width) {
  return std::string(text).append(width - std::min(width, displayWidth(text)), ' ');
}

std::string alignedRight(std::string_view text, size_t width) {
  return std::string(width - std::min(width, displayWidth(text)), ' ').append(text);
}

std::string duration(double seconds) {
  if (seconds >= 0.9995)
    return formatted("%.2f s", seconds);
  bool isMilli = seconds >= 0.9995e-3;
  return formatted("%.3g %s", seconds * (isMilli ? 1e3 : 1e6), isMilli ? "ms" : "us");
}

std::string byteSize(double bytes) {
  for (const char *unit : {"B", "KiB", "MiB"}) {
    if (bytes < 1024)
      return formatted("%.4g %s", bytes, unit);
    bytes /= 1024;
  }
  return formatted("%.4g GiB", bytes);
}

} // namespace repl
