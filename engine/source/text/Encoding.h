// Files as people save them, turned into the text that MLIR reads.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

inline constexpr size_t kSourceSizeLimit = size_t(256) << 20;

bool isBytecode(std::string_view bytes);

/// UTF-8 without a byte order mark, in which every line ends in LF or CRLF. Reads UTF-16 of either
/// order, marked or not. Other bytes pass through, so Latin-1 in a comment is harmless. Positions
/// in diagnostics refer to this text. Bytecode stays as it is. An error, as for an input that is
/// over the limit, names `file`.
std::string decodeSource(std::string_view bytes, std::string_view file);

/// Names the character that starts `text` for a message, as in "a curly quote (U+201C)".
std::string describeCharacter(std::string_view text);

/// What someone who wrote that character probably meant. Null if it resembles nothing in ASCII.
const char *asciiLookalike(std::string_view text);

} // namespace heddle
