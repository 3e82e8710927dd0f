// The formatter. It changes white space only, so it suits any dialect and cannot lose a comment.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// Indents each statement by its regions and evens out the spaces between tokens. Line breaks stay,
/// and the later lines of a statement move with its first. Nothing inside `<...>` is touched, since
/// an unknown dialect may care. Throws if the braces do not match.
std::string formatSource(std::string_view text, const std::string &file, std::string_view indent);

} // namespace heddle
