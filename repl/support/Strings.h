// Small helpers for reading what was typed and for writing messages.
#pragma once

#include "strings/Decode.h"
#include "strings/Text.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace repl {

using heddle::concat;
using heddle::counted;
using heddle::decodeText;
using heddle::didYouMean;
using heddle::join;
using heddle::toLower;

/// As printf would write it.
[[gnu::format(printf, 1, 2)]] std::string formatted(const char *format, ...);

std::string_view trim(std::string_view text);
/// Without their line ends.
std::vector<std::string_view> splitLines(std::string_view text);
/// Takes the first word off `text`. A word in quotes may hold spaces.
std::string takeWord(std::string_view &text);

/// As one word of a shell command.
std::string shellQuoted(std::string_view word);

/// The whole of `text` as a number, whatever the locale.
std::optional<double> toNumber(std::string_view text);
std::optional<int64_t> toInteger(std::string_view text);

/// The columns that text takes on a terminal, not counting its colour codes.
size_t displayWidth(std::string_view text);
std::string padded(std::string_view text, size_t width);
std::string alignedRight(std::string_view text, size_t width);

/// "12.3 ms", and "4.00 MiB".
std::string duration(double seconds);
std::string byteSize(double bytes);

} // namespace repl
