#include "lowering/gpu/PrintfFormat.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <bit>

namespace heddle {
namespace {

std::optional<PrintfArgument> argumentOf(llvm::StringRef length, char letter) {
  if (llvm::StringRef("fFeEgGaA").contains(letter) && (length.empty() || length == "l"))
    return PrintfArgument::Double;
  if ((letter == 'c' || letter == 'p') && length.empty())
    return letter == 'c' ? PrintfArgument::Int32 : PrintfArgument::Int64;
  if (!llvm::StringRef("diouxX").contains(letter))
    return std::nullopt;
  if (length.empty() || length == "h" || length == "hh")
    return PrintfArgument::Int32;
  if (length == "l" || length == "ll")
    return PrintfArgument::Int64;
  return std::nullopt;
}

/// A width or precision of more digits than this is left, and so refused.
llvm::StringRef withoutNumber(llvm::StringRef text) {
  constexpr size_t kMostDigits = 4;
  return text.substr(std::min(text.find_first_not_of("0123456789"), kMostDigits));
}

std::string_view untilNul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); at += text[at] == '%' ? 2 : 1)
    plain += text[at];
  return plain;
}

} // namespace

std::vector<PrintfConversion> parsePrintf(std::string_view format) {
  format = untilNul(format);
  std::vector<PrintfConversion> conversions;
  for (size_t start = format.find('%'); start != std::string_view::npos;) {
    llvm::StringRef rest = llvm::StringRef(format).substr(start + 1);
    rest = withoutNumber(rest.ltrim("-+ #0"));
    if (rest.consume_front("."))
      rest = withoutNumber(rest);
    llvm::StringRef length = rest.take_front(rest.find_first_not_of("hlLzjt"));
    rest = rest.drop_front(length.size());
    std::string_view text = format.substr(start, format.size() - rest.size() + 1 - start);
    if (text != "%%")
      conversions.push_back({text, rest.empty() ? std::nullopt : argumentOf(length, rest.front())});
    start = format.find('%', start + text.size());
  }
  return conversions;
}

std::string formatPrintf(std::string_view format,
                         llvm::function_ref<uint64_t(PrintfArgument)> next) {
  format = untilNul(format);
  std::string text;
  llvm::raw_string_ostream out(text);
  const char *done = format.data();
  for (const PrintfConversion &conversion : parsePrintf(format)) {
    out << unescape({done, conversion.text.data()});
    done = conversion.text.data() + conversion.text.size();
    std::string piece(conversion.text);
    uint64_t bits = next(*conversion.argument);
    if (conversion.argument == PrintfArgument::Double)
      out << llvm::format(piece.c_str(), std::bit_cast<double>(bits));
    else if (conversion.argument == PrintfArgument::Int64)
      out << llvm::format(piece.c_str(), bits);
    else
      out << llvm::format(piece.c_str(), uint32_t(bits));
  }
  out << unescape({done, format.data() + format.size()});
  return text;
}

std::string escapeForPrintf(std::string_view text) {
  std::string format;
  for (char letter : text)
    format.append(letter == '%' ? 2 : 1, letter);
  return format;
}

} // namespace heddle
