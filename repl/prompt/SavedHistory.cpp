#include "prompt/SavedHistory.h"

#include "support/Files.h"
#include "support/Library.h"
#include "support/Strings.h"

#include <fcntl.h>
#include <unistd.h>

namespace repl {
namespace {

/// Stands for a line break inside an entry.
constexpr char kBreak = '\v';

} // namespace

std::vector<std::string> loadHistory() try {
  if (stateFolder().empty())
    return {};
  std::string path = stateFolder() / "history", text = readFile(path);
  std::vector<std::string_view> lines = splitLines(text);
  auto first = lines.end() - std::min(lines.size(), kHistoryEntries);
  std::vector<std::string> entries(first, lines.end());
  if (lines.size() > 2 * kHistoryEntries)
    writeFile(path, {std::string_view(text).substr(first->data() - text.data())});
  for (std::string &entry : entries)
    std::ranges::replace(entry, kBreak, '\n');
  return entries;
} catch (const Failure &) {
  return {};
}

void appendToHistory(const std::string &entry) {
  if (stateFolder().empty())
    return;
  std::string line = entry;
  std::ranges::replace(line, '\n', kBreak);
  line += '\n';
  std::error_code ignored;
  create_directories(stateFolder(), ignored);
  int file =
      open((stateFolder() / "history").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0)
    return;
  std::ignore = write(file, line.data(), line.size());
  close(file);
}

} // namespace repl
