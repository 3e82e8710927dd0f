// Files as people save them, turned into one kind of text.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

struct Decoded {
  /// UTF-8 without a byte order mark, in which every line ends in LF or CRLF.
  std::string text;
  /// If not null, why `text` is incomplete.
  const char *problem = nullptr;
};

/// Reads UTF-16 of either order, marked or not. Other bytes pass through, so Latin-1 in a comment
/// is harmless.
Decoded decodeText(std::string_view bytes);

/// Whether a text that starts so has more than one byte in each of its line ends.
bool startsWide(std::string_view bytes);

} // namespace heddle
