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

/// Reads UTF-16 by its byte order mark. Other bytes pass through, so Latin-1 in a comment is
/// harmless.
Decoded decodeText(std::string_view bytes);

/// Whether it has UTF-16's byte order mark, and so two bytes in each line end.
bool startsWide(std::string_view bytes);

} // namespace heddle
