// Files as people save them, turned into the text that MLIR reads.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

inline constexpr size_t kSourceSizeLimit = size_t(256) << 20;

bool isBytecode(std::string_view bytes);

/// As decodeText gives it, to which the positions in diagnostics refer. Bytecode stays as it is.
/// An error, as for an input that is over the limit, names `file`.
std::string decodeSource(std::string_view bytes, std::string_view file);

/// Names the character that starts `text` for a message, as in "a curly quote (U+201C)".
std::string describeCharacter(std::string_view text);

/// What someone who wrote that character probably meant. Null if it resembles nothing in ASCII.
const char *asciiLookalike(std::string_view text);

} // namespace heddle
