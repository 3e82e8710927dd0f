// Small string helpers for messages and name look-up.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// Everything that a stream can print, one after the other.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <typename Range>
std::string join(const Range &items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto &item : items) {
    text += concat(before, item);
    before = separator;
  }
  return text;
}

/// "1 error", "2 errors", "2 passes".
std::string counted(int64_t count, std::string_view noun);

std::string toLower(std::string_view text);

/// The candidate closest to `name`, in any letter case. Empty if none is close.
std::string nearestName(std::string_view name, const std::vector<std::string> &candidates);

/// "; did you mean 'x'?", or nothing, to end a message with. A name may also be cut short.
std::string didYouMean(std::string_view name, const std::vector<std::string> &candidates);

} // namespace heddle
