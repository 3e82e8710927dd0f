#include "support/Terminal.h"

#include "support/Strings.h"

#include <csignal>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace repl {
namespace {

constexpr int kCommandNotFound = 127;
bool isPaging = false;

bool isSet(const char *variable) {
  const char *value = std::getenv(variable);
  return value && *value;
}

bool showInPager(std::string_view text) {
  const char *command = isSet("PAGER") ? "exec 2>/dev/null; LESS=${LESS-FRX} $PAGER"
                                       : "exec 2>/dev/null; LESS=${LESS-FRX} less || more";
  std::fflush(stdout);
  std::FILE *pager = popen(command, "we"); // NOLINT(bugprone-command-processor): the user's own
  if (!pager)
    return false;
  // Leaving the pager early is not an error.
  auto before = std::signal(SIGPIPE, SIG_IGN);
  std::fwrite(text.data(), 1, text.size(), pager);
  int status = pclose(pager);
  std::signal(SIGPIPE, before);
  return !WIFEXITED(status) || WEXITSTATUS(status) != kCommandNotFound;
}

} // namespace

bool hasColour(std::FILE *stream) {
  static const bool isWanted =
      !isSet("NO_COLOR") && isSet("TERM") && std::getenv("TERM") != std::string_view("dumb");
  static const bool onOutput = isatty(STDOUT_FILENO), onErrors = isatty(STDERR_FILENO);
  return isWanted && (stream == stderr ? onErrors : onOutput);
}

std::string styled(Style style, std::string_view text, std::FILE *stream) {
  constexpr const char *kCodes[] = {"1", "2", "31", "32", "33", "34", "35", "36"};
  if (!hasColour(stream) || text.empty())
    return std::string(text);
  return std::string("\033[").append(kCodes[int(style)]).append("m").append(text).append("\033[0m");
}

TerminalSize terminalSize() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
    return {};
  return {size.ws_row, size.ws_col};
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void printLine(std::string_view text) {
  print(text);
  print("\n");
}

void page(std::string_view text) {
  TerminalSize screen = terminalSize();
  size_t rows = 0;
  if (isPaging)
    for (std::string_view line : splitLines(text))
      rows += 1 + (std::max<size_t>(displayWidth(line), 1) - 1) / screen.columns;
  if (rows < size_t(screen.rows) || !showInPager(text))
    print(text);
}

void enablePaging(bool enable) { isPaging = enable; }

} // namespace repl
