// Standard output as a person sees it: colours, size and paging. Into a pipe, all of it is plain.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace repl {

enum class Style : uint8_t { Bold, Dim, Red, Green, Yellow, Blue, Magenta, Cyan };

/// Whether the stream is a terminal, and NO_COLOR is not set.
bool hasColour(std::FILE *stream = stdout);
std::string styled(Style style, std::string_view text, std::FILE *stream = stdout);

struct TerminalSize {
  int rows = 24, columns = 80;
};
TerminalSize terminalSize();

void print(std::string_view text);
void printLine(std::string_view text);

/// Prints text, through $PAGER if someone is typing and it is longer than their screen.
void page(std::string_view text);
/// Scripts never wait for a reader, so this is off until the prompt turns it on.
void enablePaging(bool enable);

} // namespace repl
